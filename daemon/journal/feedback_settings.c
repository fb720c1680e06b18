#include "daemon/journal/feedback_settings.h"

#define YEAR_MS (365 * 864e5)

static bool check_join(void *value, arena *memory, error *err) {
    (void)memory;
    span mode = span_of(*(const char **)value);
    if (span_is(mode, "at_once"))
        return fail(err, ERROR_USAGE,
                    "at_once was removed, so delete this key. Impressions are learned when their "
                    "window closes, and a shorter feedback.join_window makes that sooner");
    return span_is(mode, "wait") ||
           fail(err, ERROR_USAGE, "\"%s\" is not one of: wait", span_printable(mode).text);
}

static const field breaker_fields[] = {
    {FIELD(breaker_settings, enabled, FIELD_SWITCH), .fallback = "true"},
    {FIELD(breaker_settings, limit, FIELD_REAL), .fallback = "2", .min = 1.1, .max = 10},
    {FIELD(breaker_settings, patience, FIELD_DURATION), .fallback = "5s", .min = 1, .max = YEAR_MS},
    {0},
};

const field feedback_settings_fields[] = {
    {FIELD(feedback_settings, flush_after, FIELD_DURATION), .fallback = "1s", .min = 1,
     .max = YEAR_MS, .zero_word = "never"},
    {FIELD(feedback_settings, join_window, FIELD_DURATION), .fallback = "10m", .min = 1,
     .max = YEAR_MS},
    {FIELD(feedback_settings, join, FIELD_TEXT), .fallback = "wait", .finish = check_join},
    {FIELD(feedback_settings, stream, FIELD_TEXT)},
    {FIELD(feedback_settings, negative_sample_rate, FIELD_REAL), .fallback = "1", .min = 1e-6,
     .max = 1},
    {FIELD(feedback_settings, commit_every, FIELD_DURATION), .fallback = "1m", .min = 1,
     .max = YEAR_MS},
    {FIELD(feedback_settings, journal_size, FIELD_SIZE), .fallback = "4GiB", .min = 0x1p20,
     .max = 0x1p40},
    {FIELD(feedback_settings, journal_age, FIELD_DURATION), .fallback = "2d", .min = 1,
     .max = YEAR_MS},
    {FIELD(feedback_settings, live_examples, FIELD_COUNT), .fallback = "10000", .min = 1000,
     .max = 1e6},
    {FIELD(feedback_settings, frozen_share, FIELD_REAL), .fallback = "0.1", .min = 0, .max = 1},
    {FIELD(feedback_settings, breaker, FIELD_SECTION), .fields = breaker_fields},
    {0},
};
