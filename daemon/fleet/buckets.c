#include "daemon/fleet/buckets.h"

#include <assert.h>

enum { CHECKED_AT_ONCE = 4096, SCRIPT_WORDS = 6 };

static const unsigned char bucket_script[] = {
#include "daemon/fleet/bucket.lua.inc"
};

/* A call to one bucket, and the texts that it borrows. */
typedef struct {
    uint32_t bucket;
    generation_key key;
    char write_number[24], removed[24];
    span words[];
} bucket_call;

typedef struct {
    redis_call *calls;
    bucket_call **parts;
    size_t count;
} call_list;

void buckets_begin(bucket_set *b, generation g) {
    b->generation = g;
    b->next_checked = 0;
    memset(b->writes, 0, sizeof b->writes);
}

static bool begin_calls(bucket_set *b, size_t most, call_list *list, error *err) {
    arena_reset(&b->memory);
    *list = (call_list){arena_allocate(&b->memory, most, sizeof *list->calls, err),
                        arena_allocate(&b->memory, most, sizeof *list->parts, err), 0};
    return list->calls && list->parts;
}

/* Sets up a call with its key. The caller fills in the words. */
static bucket_call *add_call(bucket_set *b, generation g, uint32_t bucket, size_t words,
                             call_list *list, error *err) {
    assert(generation_is_sound(g) && bucket < g.buckets);
    bucket_call *c = arena_allocate(&b->memory, 1, sizeof *c + words * sizeof(span), err);
    if (!c)
        return NULL;
    c->bucket = bucket;
    c->key = generation_bucket_key(b->keys, g, bucket);
    list->parts[list->count] = c;
    list->calls[list->count++] = (redis_call){span_of(c->key.text), c->words, .count = words};
    return c;
}

typedef struct {
    uint32_t changed, removed;
    span *next_changed, *next_removed;
} bucket_share;

static bool add_write(bucket_set *b, uint32_t bucket, bucket_share *share, call_list *list,
                      error *err) {
    size_t words = SCRIPT_WORDS + share->removed + 2 * (size_t)share->changed;
    bucket_call *c = add_call(b, b->generation, bucket, words, list, err);
    if (!c)
        return false;
    const span start[SCRIPT_WORDS] = {span_of("EVAL"),
                                      {(const char *)bucket_script, sizeof bucket_script},
                                      span_of("1"),
                                      span_of(c->key.text),
                                      redis_number(c->write_number, b->writes[bucket] + 1),
                                      redis_number(c->removed, share->removed)};
    share->next_removed = mempcpy(c->words, start, sizeof start);
    share->next_changed = share->next_removed + share->removed;
    return true;
}

static bool report_loss(const bucket_call *c, error *err) {
    return fail(err, ERROR_NOT_FOUND, "Redis has lost writes to %s", c->key.text);
}

static bool send_writes(bucket_set *b, const call_list *list, error *err) {
    if (!redis_run(b->redis, list->calls, list->count, err))
        return false;
    for (size_t i = 0; i < list->count; i++)
        if (reply_integer(list->calls[i].reply) != 1)
            return report_loss(list->parts[i], err);
    for (size_t i = 0; i < list->count; i++)
        b->writes[list->parts[i]->bucket]++;
    return true;
}

/* Creating a bucket takes two writes; bucket.lua says why. */
bool buckets_create(bucket_set *b, error *err) {
    while (b->writes[0] < 2) {
        call_list list;
        bool ok = begin_calls(b, b->generation.buckets, &list, err);
        for (uint32_t bucket = 0; ok && bucket < b->generation.buckets; bucket++)
            ok = add_write(b, bucket, &(bucket_share){0}, &list, err);
        if (!ok || !send_writes(b, &list, err))
            return false;
    }
    return true;
}

bool buckets_write(bucket_set *b, const model_update *u, uint32_t row_floats, error *err) {
    generation g = b->generation;
    size_t count = (size_t)u->changed + u->removed, row_bytes = row_floats * sizeof(float);
    call_list list;
    bool ok = begin_calls(b, size_min(count, g.buckets), &list, err);
    bucket_share *shares = ok ? arena_allocate(&b->memory, g.buckets, sizeof *shares, err) : NULL;
    if (!shares)
        return false;
    for (size_t i = 0; i < count; i++) {
        bucket_share *share = &shares[generation_bucket_of(g, u->keys[i])];
        ++*(i < u->changed ? &share->changed : &share->removed);
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t bucket = generation_bucket_of(g, u->keys[i]);
        bucket_share *share = &shares[bucket];
        if (!share->next_changed && !add_write(b, bucket, share, &list, err))
            return false;
        *(i < u->changed ? share->next_changed++ : share->next_removed++) = row_field(&u->keys[i]);
        if (i < u->changed)
            *share->next_changed++ =
                (span){(const char *)u->row_weights + i * row_bytes, row_bytes};
    }
    return send_writes(b, &list, err);
}

/* Sends COMMAND KEY, with a field if there is one, to `count` buckets from `first` on. */
static bool ask_each(bucket_set *b, generation g, uint32_t first, uint32_t count,
                     const char *command, const char *hash_field, call_list *list, error *err) {
    if (!begin_calls(b, count, list, err))
        return false;
    for (uint32_t bucket = first; bucket < first + count; bucket++) {
        bucket_call *c = add_call(b, g, bucket, hash_field ? 3 : 2, list, err);
        if (!c)
            return false;
        c->words[0] = span_of(command);
        c->words[1] = span_of(c->key.text);
        if (hash_field)
            c->words[2] = span_of(hash_field);
    }
    return redis_run(b->redis, list->calls, list->count, err);
}

bool buckets_check(bucket_set *b, error *err) {
    uint32_t count = (uint32_t)size_min(b->generation.buckets, CHECKED_AT_ONCE);
    call_list list;
    if (!ask_each(b, b->generation, b->next_checked, count, "HGET", WRITES_FIELD, &list, err))
        return false;
    for (size_t i = 0; i < list.count; i++)
        if (!span_equal(reply_text(list.calls[i].reply),
                        REDIS_NUMBER(b->writes[list.parts[i]->bucket])))
            return report_loss(list.parts[i], err);
    b->next_checked = (b->next_checked + count) % b->generation.buckets;
    return true;
}

bool buckets_remove(bucket_set *b, generation g, error *err) {
    call_list list;
    return ask_each(b, g, 0, g.buckets, "UNLINK", NULL, &list, err);
}
