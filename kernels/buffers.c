#include "kernels/buffers.h"

#include <string.h>

static bool make_room_for_one(outgrown_blocks *blocks, error *err) {
    return array_reserve(blocks, blocks->count + 1, err);
}

static void keep(outgrown_blocks *blocks, void *block) {
    if (block)
        blocks->items[blocks->count++] = block;
}

static void release_all(outgrown_blocks *blocks, void (*release)(void *memory)) {
    for (size_t i = 0; i < blocks->count; i++)
        release(blocks->items[i]);
    free(blocks->items);
}

bool device_buffer_reserve(device_buffer *b, stream *s, size_t bytes, error *err) {
    const backend *owner = s->backend;
    if (b->data && bytes <= b->capacity)
        return true;
    if (b->data && !owner->synchronize(s, err))
        return false;
    if (owner->shares_host_memory)
        device_buffer_free(b, owner);
    else if (!make_room_for_one(&b->outgrown, err))
        return false;
    size_t capacity = round_up(size_max(bytes + bytes / 4 + 1, 2 * b->capacity), BACKEND_ALIGNMENT);
    void *larger = owner->allocate(capacity, err);
    if (!larger)
        return false;
    keep(&b->outgrown, b->data);
    b->data = larger;
    b->capacity = capacity;
    return true;
}

void device_buffer_free(device_buffer *b, const backend *owner) {
    release_all(&b->outgrown, owner->release);
    owner->release(b->data);
    *b = (device_buffer){0};
}

/* The host side follows the device's. If it cannot, it is NULL until a later call succeeds. */
static bool grow_pinned(transfer *t, stream *s, size_t bytes, error *err) {
    if (!make_room_for_one(&t->outgrown, err) || !device_buffer_reserve(&t->device, s, bytes, err))
        return false;
    keep(&t->outgrown, t->host);
    t->host = s->backend->allocate_pinned(t->device.capacity, err);
    return t->host != NULL;
}

bool transfer_begin(transfer *t, stream *s, size_t bytes, error *err) {
    t->used = 0;
    if (t->host && bytes <= t->device.capacity)
        return true;
    if (!s->backend->shares_host_memory)
        return grow_pinned(t, s, bytes, err);
    bool grown = device_buffer_reserve(&t->device, s, bytes, err);
    t->host = t->device.data;
    return grown;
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
    release_all(&t->outgrown, owner->release_pinned);
    if (!owner->shares_host_memory)
        owner->release_pinned(t->host);
    device_buffer_free(&t->device, owner);
    *t = (transfer){0};
}
