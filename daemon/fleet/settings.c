#include "daemon/fleet/settings.h"

#define HOUR_MS 36e5

const field fleet_settings_fields[] = {
    {FIELD(fleet_settings, publish_every, FIELD_DURATION), .fallback = "250ms", .min = 1,
     .max = HOUR_MS},
    {FIELD(fleet_settings, history, FIELD_SIZE), .fallback = "256MiB", .min = 1024, .max = 0x1p40},
    {FIELD(fleet_settings, lease, FIELD_DURATION), .fallback = "10s", .min = 500, .max = HOUR_MS},
    {FIELD(fleet_settings, keep_old, FIELD_DURATION), .fallback = "30s", .min = 1, .max = HOUR_MS},
    {FIELD(fleet_settings, budget, FIELD_DURATION), .fallback = "10ms", .min = 1, .max = HOUR_MS},
    {0},
};
