/* The config's `feedback` section. Durations are in milliseconds. */
#pragma once

#include "base/config/bind.h"

typedef struct {
    bool enabled;
    double limit;
    uint64_t patience;
} breaker_settings;

typedef struct {
    uint64_t flush_after; /* 0 for never */
    uint64_t join_window;
    const char *join;   /* always "wait" */
    const char *stream; /* NULL for the default key */
    double negative_sample_rate;
    uint64_t commit_every;
    uint64_t journal_size, journal_age;
    uint32_t live_examples;
    double frozen_share;
    breaker_settings breaker;
} feedback_settings;

extern const field feedback_settings_fields[];
