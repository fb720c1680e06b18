/* The config's `rollout` section. Durations are in milliseconds. */
#pragma once

#include "base/config/bind.h"

typedef enum {
    CATCH_UP_AUTO, /* if the checkpoint has a file `since` */
    CATCH_UP_NEVER,
    CATCH_UP_ALWAYS,
} catch_up_choice;

/* Given as a load's time, this word means CATCH_UP_NEVER. */
#define SINCE_NEVER "never"

typedef struct {
    uint64_t snapshot_every;     /* 0 for never */
    const char *snapshot_folder; /* NULL for one in the state folder */
    uint32_t snapshots_kept;
    const char *watch; /* NULL for none */
    uint64_t watch_every;
    uint64_t watch_patience; /* 0 to go by `watch_every` */
    const char *catch_up;    /* "auto", or a switch */
    double gate_tolerance;
    uint64_t scrub_every; /* 0 for never */
} rollout_settings;

extern const field rollout_settings_fields[];

catch_up_choice rollout_settings_catch_up(const rollout_settings *settings);
