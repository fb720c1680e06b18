#include "daemon/net/server_settings.h"

#define DAY_MS 864e5

const field server_settings_fields[] = {
    {FIELD(server_settings, shed_after, FIELD_DURATION), .fallback = "250ms", .min = 1,
     .max = DAY_MS, .zero_word = "never"},
    {FIELD(server_settings, connection_age, FIELD_DURATION), .fallback = "never", .min = 100,
     .max = 7 * DAY_MS, .zero_word = "never"},
    {FIELD(server_settings, trust_network, FIELD_SWITCH), .fallback = "false"},
    {0},
};
