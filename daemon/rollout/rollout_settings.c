#include "daemon/rollout/rollout_settings.h"

#include "base/config/scalar.h"

#define YEAR_MS (365 * 864e5)

static bool parse_catch_up(const char *word, catch_up_choice *choice, error *err) {
    bool always;
    *choice = CATCH_UP_AUTO;
    if (strcmp(word, "auto") == 0)
        return true;
    if (!scalar_parse(&(field){.kind = FIELD_SWITCH}, word, &always, NULL, err))
        return fail(err, ERROR_USAGE, "%s, nor auto", err->message);
    *choice = always ? CATCH_UP_ALWAYS : CATCH_UP_NEVER;
    return true;
}

static bool check_catch_up(void *value, arena *memory, error *err) {
    (void)memory;
    catch_up_choice choice;
    return parse_catch_up(*(const char **)value, &choice, err);
}

catch_up_choice rollout_settings_catch_up(const rollout_settings *settings) {
    catch_up_choice choice;
    error impossible;
    parse_catch_up(settings->catch_up, &choice, &impossible);
    return choice;
}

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
    {FIELD(rollout_settings, catch_up, FIELD_TEXT), .fallback = "auto", .finish = check_catch_up},
    {FIELD(rollout_settings, gate_tolerance, FIELD_REAL), .fallback = "0.05", .min = 0, .max = 100},
    {FIELD(rollout_settings, scrub_every, FIELD_DURATION), .fallback = "1h", .min = 1,
     .max = YEAR_MS, .zero_word = "never"},
    {0},
};
