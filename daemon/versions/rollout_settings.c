#include "daemon/versions/rollout_settings.h"

#define YEAR_MS (365 * 864e5)

const field rollout_settings_fields[] = {
    {FIELD(rollout_settings, snapshot_every, FIELD_DURATION), .fallback = "never", .min = 1,
     .max = YEAR_MS, .zero_word = "never"},
    {FIELD(rollout_settings, snapshot_folder, FIELD_TEXT)},
    {FIELD(rollout_settings, snapshots_kept, FIELD_COUNT), .fallback = "5", .min = 1, .max = 10000},
    {FIELD(rollout_settings, watch, FIELD_TEXT)},
    {FIELD(rollout_settings, watch_every, FIELD_DURATION), .fallback = "10s", .min = 1,
     .max = YEAR_MS},
    {FIELD(rollout_settings, watch_patience, FIELD_DURATION), .fallback = "auto", .min = 1,
     .max = YEAR_MS, .zero_word = "auto"},
    {FIELD(rollout_settings, catch_up, FIELD_SWITCH), .fallback = "false"},
    {FIELD(rollout_settings, gate_tolerance, FIELD_REAL), .fallback = "0.05", .min = 0, .max = 100},
    {0},
};
