/* Device memory that grows to the largest batch and is then reused, so steady work allocates
 * nothing. All zeros is an empty buffer. Growing loses the content.
 *
 * Releasing a card's memory stalls all of its streams. So there a buffer keeps the blocks that it
 * has outgrown until it is freed. It at least doubles, so together they are smaller than it is. */
#pragma once

#include "base/memory.h"
#include "kernels/backend.h"

typedef ARRAY(void *) outgrown_blocks;

typedef struct {
    void *data;
    size_t capacity;
    outgrown_blocks outgrown;
} device_buffer;

/* `s` is the stream whose work uses the buffer; growing waits for it. */
bool device_buffer_reserve(device_buffer *b, stream *s, size_t bytes, error *err);
void device_buffer_free(device_buffer *b, const backend *owner);

/* Several arrays that cross to or from the device in one copy. On the CPU the two sides are the
 * same memory and nothing is copied. */
typedef struct {
    char *host;
    device_buffer device;
    size_t used;
    outgrown_blocks outgrown; /* of the host side */
} transfer;

/* One array of a transfer, by both its addresses. */
typedef struct {
    void *host, *device;
} mirrored;

/* What an array of 32-bit words takes of a transfer. */
static inline size_t transfer_room(size_t words) {
    return round_up(words * sizeof(uint32_t), BACKEND_ALIGNMENT);
}

/* Empties the transfer and makes room for arrays whose `transfer_room` sums to `bytes`. The stream
 * must have been synchronised since the transfer's last copy was queued. */
bool transfer_begin(transfer *t, stream *s, size_t bytes, error *err);
mirrored transfer_take(transfer *t, size_t words);

/* Takes an array, and fills its host side. */
mirrored transfer_put(transfer *t, const void *words, size_t count);

/* Queue the copy of all that was taken. */
void transfer_upload(const transfer *t, stream *s);
void transfer_download(const transfer *t, stream *s);

void transfer_free(transfer *t, const backend *owner);
