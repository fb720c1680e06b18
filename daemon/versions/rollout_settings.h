/* The config's `rollout` section. Durations are in milliseconds. */
#pragma once

#include "base/config/bind.h"

typedef struct {
    uint64_t snapshot_every;     /* 0 for never */
    const char *snapshot_folder; /* NULL for one in the state folder */
    uint32_t snapshots_kept;
    const char *watch; /* NULL for none */
    uint64_t watch_every;
    uint64_t watch_patience; /* 0 to go by `watch_every` */
    bool catch_up;
    double gate_tolerance;
} rollout_settings;

extern const field rollout_settings_fields[];
