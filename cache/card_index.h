/* The card's copy of the cache's index. The host is its only writer, so it needs no atomics: the
 * buckets that have changed are sent before a kernel next reads it. */
#pragma once

#include "base/threads/thread.h"
#include "cache/cache_index.h"
#include "kernels/buffers.h"

typedef struct {
    index_bucket *buckets; /* device; NULL on the CPU, which has no use for a copy */
    pthread_mutex_t lock;  /* lets one reader of the index send, while the others wait */
    transfer sent;
} card_index;

/* Start from zeros. Free it even if this fails. */
bool card_index_init(card_index *copy, cache_index *index, stream *s, error *err);
void card_index_free(card_index *copy, const backend *device);

/* Sends all that is unsent, and waits for it. The index may not change meanwhile, and no kernel
 * that began before its last change may still run. After a failure, another stream can try. */
bool card_index_catch_up(card_index *copy, cache_index *index, stream *s, error *err);
