/* The config's `fleet` section. Durations are in milliseconds. */
#pragma once

#include "base/config/bind.h"

typedef struct {
    uint64_t publish_every, history, lease, keep_old; /* of the learner */
    uint64_t budget;                                  /* of a replica */
} fleet_settings;

extern const field fleet_settings_fields[];
