/* Times as operators type them. The expected numbers are from `date -u +%s`. */
#include "tests/unit/check.h"

#include "base/time_text.h"

#include <inttypes.h>
#include <time.h>

static const uint64_t NOW = 1772375405250; /* 2026-03-01T14:30:05.250Z */

static void assert_time(const char *text, uint64_t expected) {
    error err;
    uint64_t time;
    assert_ok(time_parse(text, NOW, &time, &err));
    if (time != expected)
        fail_msg("\"%s\" gave %" PRIu64 ", not %" PRIu64, text, time, expected);
}

/* The texts stand between bars. */
static void assert_all_refused(const char *texts, const char *cause) {
    char copy[1024], *rest = copy;
    assert_true(strlen(texts) < sizeof copy);
    memcpy(copy, texts, strlen(texts) + 1);
    for (const char *text; (text = strsep(&rest, "|"));) {
        error err;
        uint64_t time = 7;
        if (time_parse(text, NOW, &time, &err))
            fail_msg("\"%s\" was taken for %s", text, time_format(time).text);
        assert_non_null(strstr(err.message, cause));
        assert_non_null(strstr(err.message, "2026-03-01T14:30:00Z"));
        assert_non_null(strstr(err.message, "2h ago"));
        assert_int_equal(err.kind, ERROR_USAGE);
        assert_int_equal(time, 7);
    }
}

TEST(a_calendar_time_may_leave_out_its_fraction_seconds_or_clock) {
    assert_time("2026-03-01T14:30:05.250Z", NOW);
    assert_time("2026-03-01t14:30:05.25z", NOW);
    assert_time("2026-03-01T14:30:05.250999999999999999999Z", NOW);
    assert_time("2026-03-01T14:30:05Z", 1772375405000);
    assert_time("2026-03-01T14:30Z", 1772375400000);
    assert_time(" 2026-03-01 14:30:05 UTC ", 1772375405000);
    assert_time("2026-03-01", 1772323200000);
    assert_time("2024-02-29", 1709164800000);
    assert_time("2016-12-31T23:59:60Z", 1483228800000);
    assert_time("1970-01-01", 0);
}

TEST(an_offset_is_taken_off) {
    assert_time("2026-03-01T16:30:05.250+02:00", NOW);
    assert_time("2026-03-01 20:00:05.250 +0530", NOW);
    assert_time("2026-02-28T23:30:05.250-15", NOW);
    assert_time("2026-03-01T11:00-03:30", 1772375400000);
    assert_time("1969-12-31T23:00-01:00", 0);
}

TEST(no_zone_means_utc_wherever_the_machine_is) {
    assert_int_equal(setenv("TZ", "JST-9", 1), 0);
    tzset();
    assert_time("2026-03-01 14:30:05.250", NOW);
    assert_string_equal(time_format(NOW).text, "2026-03-01T14:30:05.250Z");
}

TEST(a_number_is_seconds_since_1970) {
    assert_time("1772375405", 1772375405000);
    assert_time("1772375405.25", NOW);
    assert_time("1772375405.001", 1772375405001);
    assert_time("0", 0);
}

TEST(a_duration_is_that_long_ago) {
    assert_time("90m", NOW - 5400000);
    assert_time("1.5h", NOW - 5400000);
    assert_time("2h ago", NOW - 7200000);
    assert_time("2 h ago", NOW - 7200000);
    assert_time("-2h", NOW - 7200000);
    assert_time("1d", NOW - 86400000);
    assert_time("250ms", NOW - 250);
    assert_time("0s", NOW);
}

TEST(an_impossible_date_is_refused) {
    assert_all_refused("2026-02-29|2100-02-29|2026-04-31|2026-13-01|2026-00-10|2026-01-00|"
                       "2026-03-01T24:00|2026-03-01T14:60|2026-03-01T14:30:61|"
                       "2026-03-01T14:30+24:00|2026-03-01T14:30+02:60",
                       "is not a time;");
}

TEST(any_other_text_is_refused) {
    assert_all_refused("| |yesterday|14:30|2026-3-1|01/03/2026|2026-03-01T|2026-03-01T14|"
                       "2026-03-01T14:30:|2026-03-01T14:30.5|2026-03-01T14:30:05.Z|"
                       "2026-03-01T14:30Zulu|2026-03-01 14:30 CET|2026-03-01T14:30+02:|"
                       "2026-03-01T14:30+02:000|2026-03-01x|-5|5 ago|-2h ago|+2h|2hago|1M|2w|h|"
                       "1e9|0x10|nan|inf|1.|.5h|99999999999999999999999",
                       "is not a time;");
}

TEST(a_time_outside_the_calendar_is_refused) {
    assert_all_refused("1969-12-31|1970-01-01T00:00+01:00|1772375405250|30000d|999999999999999d",
                       "from 1970 to 9999");
}

TEST(a_formatted_time_reads_back) {
    assert_string_equal(time_format(0).text, "1970-01-01T00:00:00.000Z");
    assert_string_equal(time_format(253402300799999).text, "9999-12-31T23:59:59.999Z");
    for (uint64_t time = 7; time < 253402300800000; time += 25340230079 + time % 1000)
        assert_time(time_format(time).text, time);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_calendar_time_may_leave_out_its_fraction_seconds_or_clock),
        cmocka_unit_test(an_offset_is_taken_off),
        cmocka_unit_test(no_zone_means_utc_wherever_the_machine_is),
        cmocka_unit_test(a_number_is_seconds_since_1970),
        cmocka_unit_test(a_duration_is_that_long_ago),
        cmocka_unit_test(an_impossible_date_is_refused),
        cmocka_unit_test(any_other_text_is_refused),
        cmocka_unit_test(a_time_outside_the_calendar_is_refused),
        cmocka_unit_test(a_formatted_time_reads_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
