#include "cache/card_index.h"

enum { BUCKETS_AT_ONCE = 2048, BUCKET_WORDS = sizeof(index_bucket) / sizeof(uint32_t) };

static bool begin_sending(card_index *copy, stream *s, error *err) {
    size_t room = transfer_room(BUCKETS_AT_ONCE) + BUCKETS_AT_ONCE * sizeof(index_bucket);
    return transfer_begin(&copy->sent, s, room, err);
}

bool card_index_init(card_index *copy, cache_index *index, stream *s, error *err) {
    pthread_mutex_init(&copy->lock, NULL);
    size_t buckets = cache_index_capacity(index) / INDEX_WAYS;
    copy->buckets = s->backend->allocate(buckets * sizeof(index_bucket), err);
    return copy->buckets && cache_index_list_unsent(index, err) && begin_sending(copy, s, err) &&
           card_index_catch_up(copy, index, s, err);
}

void card_index_free(card_index *copy, const backend *device) {
    if (!copy->buckets)
        return;
    transfer_free(&copy->sent, device);
    device->release(copy->buckets);
    pthread_mutex_destroy(&copy->lock);
}

static bool send_some(card_index *copy, cache_index *index, stream *s, error *err) {
    size_t count = size_min(cache_index_unsent(index), BUCKETS_AT_ONCE);
    if (!begin_sending(copy, s, err))
        return false;
    mirrored numbers = transfer_take(&copy->sent, count);
    mirrored buckets = transfer_take(&copy->sent, count * BUCKET_WORDS);
    cache_index_read_unsent(index, count, numbers.host, buckets.host);
    transfer_upload(&copy->sent, s);
    s->backend->copy_rows(s, &(copy_rows_args){.source = buckets.device,
                                               .source_stride = BUCKET_WORDS,
                                               .out = (float *)copy->buckets,
                                               .out_stride = BUCKET_WORDS,
                                               .to = numbers.device,
                                               .count = (uint32_t)count,
                                               .width = BUCKET_WORDS});
    if (!s->backend->synchronize(s, err))
        return false;
    cache_index_note_sent(index, count);
    return true;
}

bool card_index_catch_up(card_index *copy, cache_index *index, stream *s, error *err) {
    if (cache_index_unsent(index) == 0)
        return true;
    bool ok = true;
    pthread_mutex_lock(&copy->lock);
    while (ok && cache_index_unsent(index) > 0)
        ok = send_some(copy, index, s, err);
    pthread_mutex_unlock(&copy->lock);
    return ok;
}
