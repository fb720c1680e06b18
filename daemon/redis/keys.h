/* A model's keys in Redis. The braces keep them in one slot of a cluster. */
#pragma once

#include "base/arena.h"
#include "daemon/settings.h"

typedef struct {
    const char *stream, *queue, *rejected;
} redis_keys;

static inline bool redis_keys_of(const char *name, const feedback_settings *settings, arena *memory,
                                 redis_keys *keys, error *err) {
    keys->stream = settings->stream ? settings->stream
                                    : arena_format(memory, err, "clickd:{%s}:feedback", name);
    keys->queue = arena_format(memory, err, "clickd:{%s}:queue", name);
    keys->rejected = arena_format(memory, err, "clickd:{%s}:rejected", name);
    return keys->stream && keys->queue && keys->rejected;
}
