/* A model's keys in Redis. The braces keep them in one slot of a cluster. */
#pragma once

#include "base/arena.h"
#include "daemon/journal/feedback_settings.h"

typedef struct {
    const char *name;
    const char *stream, *queue, *rejected;             /* of feedback */
    const char *lease, *learners, *head, *generations; /* of a fleet */
} redis_keys;

/* The names that have been published, so that a replica need not be told the only one. */
#define PUBLISHED_NAMES_KEY "clickd:published"

bool redis_keys_of(const char *name, const feedback_settings *settings, arena *memory,
                   redis_keys *keys, error *err);
