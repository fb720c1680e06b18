#include "kernels/buffers.h"

#include <string.h>

bool device_buffer_reserve(device_buffer *b, stream *s, size_t bytes, error *err) {
    if (b->data && bytes <= b->capacity)
        return true;
    if (b->data && !s->backend->synchronize(s, err))
        return false;
    device_buffer_free(b, s->backend);
    size_t capacity = round_up(bytes + bytes / 4 + 1, BACKEND_ALIGNMENT);
    b->data = s->backend->allocate(capacity, err);
    b->capacity = b->data ? capacity : 0;
    return b->data != NULL;
}

void device_buffer_free(device_buffer *b, const backend *owner) {
    owner->release(b->data);
    *b = (device_buffer){0};
}

static void free_host_side(transfer *t, const backend *owner) {
    if (!owner->shares_host_memory)
        owner->release_pinned(t->host);
    t->host = NULL;
}

bool transfer_begin(transfer *t, stream *s, size_t bytes, error *err) {
    const backend *owner = s->backend;
    t->used = 0;
    if (t->host && bytes <= t->device.capacity)
        return true;
    bool grown = device_buffer_reserve(&t->device, s, bytes, err);
    free_host_side(t, owner);
    if (grown)
        t->host = owner->shares_host_memory ? t->device.data
                                            : owner->allocate_pinned(t->device.capacity, err);
    return t->host != NULL;
}

mirrored transfer_take(transfer *t, size_t words) {
    assert(t->used + transfer_room(words) <= t->device.capacity);
    mirrored array = {t->host + t->used, (char *)t->device.data + t->used};
    t->used += transfer_room(words);
    return array;
}

mirrored transfer_put(transfer *t, const void *words, size_t count) {
    mirrored array = transfer_take(t, count);
    memcpy(array.host, words, count * sizeof(uint32_t));
    return array;
}

void transfer_upload(const transfer *t, stream *s) {
    if (!s->backend->shares_host_memory)
        s->backend->upload(s, t->device.data, t->host, t->used);
}

void transfer_download(const transfer *t, stream *s) {
    if (!s->backend->shares_host_memory)
        s->backend->download(s, t->host, t->device.data, t->used);
}

void transfer_free(transfer *t, const backend *owner) {
    free_host_side(t, owner);
    device_buffer_free(&t->device, owner);
}
