/* The config's `server` section. Durations are in milliseconds, and 0 for never. */
#pragma once

#include "base/config/bind.h"

#include <math.h>

typedef struct {
    uint64_t shed_after, connection_age;
    bool trust_network;
} server_settings;

extern const field server_settings_fields[];

static inline double server_longest_wait(const server_settings *s) {
    return s->shed_after > 0 ? (double)s->shed_after / 1000 : INFINITY;
}
