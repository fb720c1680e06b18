#include "base/time_text.h"

#include "base/memory.h"
#include "base/span.h"

#include <stdio.h>
#include <time.h>

enum { SECOND = 1000, MINUTE = 60 * SECOND, HOUR = 60 * MINUTE, DAY = 24 * HOUR };

/* With more digits than these, a product with a unit could overflow. */
enum { MOST_WHOLE_DIGITS = 15, MOST_FRACTION_DIGITS = 9 };

static const int64_t END_OF_9999 = 253402300800000;

/* Each `take` moves the text on past what it reads. */
static bool take(span *rest, const char *word) {
    span start = {rest->data, size_min(rest->size, strlen(word))};
    bool found = span_is_any_case(start, word);
    if (found)
        *rest = span_after(*rest, start.size);
    return found;
}

static span take_digits(span *rest, size_t most) {
    span digits = {rest->data, 0};
    while (digits.size < size_min(most, rest->size) &&
           span_is_digits((span){rest->data + digits.size, 1}))
        digits.size++;
    *rest = span_after(*rest, digits.size);
    return digits;
}

static int64_t value_of(span digits) {
    int64_t value = 0;
    for (size_t i = 0; i < digits.size; i++)
        value = value * 10 + (digits.data[i] - '0');
    return value;
}

static bool take_field(span *rest, size_t width, int most, int *value) {
    span digits = take_digits(rest, width);
    *value = (int)value_of(digits);
    return digits.size == width && *value <= most;
}

/* Reads ".25", if it is there, in billionths. */
static bool take_fraction(span *rest, int64_t *billionths) {
    *billionths = 0;
    if (!take(rest, "."))
        return true;
    span digits = take_digits(rest, MOST_FRACTION_DIGITS);
    take_digits(rest, SIZE_MAX);
    *billionths = value_of(digits);
    for (size_t i = digits.size; i < MOST_FRACTION_DIGITS; i++)
        *billionths *= 10;
    return digits.size > 0;
}

static int64_t share_of(int64_t unit, int64_t billionths) {
    return unit * billionths / 1000000000;
}

static bool take_date(span *rest, int64_t *midnight) {
    int year, month, day;
    if (!take_field(rest, 4, 9999, &year) || !take(rest, "-") || !take_field(rest, 2, 12, &month) ||
        !take(rest, "-") || !take_field(rest, 2, 31, &day))
        return false;
    /* timegm turns February 30 into a day of March, and says so in `parts`. */
    struct tm parts = {.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
    *midnight = (int64_t)timegm(&parts) * SECOND;
    return parts.tm_mon == month - 1 && parts.tm_mday == day;
}

/* A leap second counts as the one after it, as the system's clock has it. */
static bool take_clock(span *rest, int64_t *since_midnight) {
    int hour, minute, second = 0;
    int64_t fraction = 0;
    if (!take_field(rest, 2, 23, &hour) || !take(rest, ":") || !take_field(rest, 2, 59, &minute))
        return false;
    if (take(rest, ":") && !(take_field(rest, 2, 60, &second) && take_fraction(rest, &fraction)))
        return false;
    *since_midnight = hour * HOUR + minute * MINUTE + second * SECOND + share_of(SECOND, fraction);
    return true;
}

static bool read_zone(span rest, int64_t *ahead_of_utc) {
    *ahead_of_utc = 0;
    if (rest.size == 0 || span_is_any_case(rest, "Z") || span_is_any_case(rest, "UTC"))
        return true;
    int hours, minutes = 0, sign = take(&rest, "+") ? 1 : take(&rest, "-") ? -1 : 0;
    if (sign == 0 || !take_field(&rest, 2, 23, &hours))
        return false;
    if ((take(&rest, ":") || rest.size > 0) && !take_field(&rest, 2, 59, &minutes))
        return false;
    *ahead_of_utc = sign * (hours * HOUR + minutes * MINUTE);
    return rest.size == 0;
}

static bool read_calendar_time(span rest, int64_t *time) {
    if (!take_date(&rest, time))
        return false;
    if (rest.size == 0)
        return true;
    int64_t since_midnight, ahead_of_utc;
    if (!(take(&rest, "T") || take(&rest, " ")) || !take_clock(&rest, &since_midnight) ||
        !read_zone(span_trim(rest), &ahead_of_utc))
        return false;
    *time += since_midnight - ahead_of_utc;
    return true;
}

/* In lower case only: whoever writes "1M" may well mean a month. 0 for no unit. */
static int64_t unit_named(span name) {
    static const struct {
        const char *name;
        int64_t length;
    } units[] = {{"ms", 1}, {"s", SECOND}, {"m", MINUTE}, {"h", HOUR}, {"d", DAY}};
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (span_is(name, units[i].name))
            return units[i].length;
    return 0;
}

static span without_ago(span text) {
    size_t size = strlen(" ago");
    bool has_it = text.size > size && span_is(span_after(text, text.size - size), " ago");
    return (span){text.data, text.size - (has_it ? size : 0)};
}

/* Seconds since 1970, or with a unit a duration before `now`. */
static bool read_counted_time(span text, int64_t now, int64_t *time) {
    span rest = text;
    if (!take(&rest, "-"))
        rest = without_ago(rest);
    bool says_past = rest.size < text.size;
    span whole = take_digits(&rest, MOST_WHOLE_DIGITS);
    int64_t fraction;
    if (whole.size == 0 || !take_fraction(&rest, &fraction))
        return false;
    bool is_duration = rest.size > 0 || says_past;
    int64_t unit = is_duration ? unit_named(span_trim(rest)) : SECOND;
    if (unit == 0)
        return false;
    int64_t length = value_of(whole) > END_OF_9999 / unit
                         ? END_OF_9999
                         : value_of(whole) * unit + share_of(unit, fraction);
    *time = is_duration ? now - length : length;
    return true;
}

bool time_parse(const char *text, uint64_t now, uint64_t *time, error *err) {
    span given = span_trim(span_of(text));
    int64_t found;
    bool is_time =
        read_calendar_time(given, &found) || read_counted_time(given, (int64_t)now, &found);
    if (!is_time || found < 0 || found >= END_OF_9999)
        return fail(err, ERROR_USAGE,
                    "\"%s\" is not a time%s; write 2026-03-01T14:30:00Z, \"2026-03-01 "
                    "16:30+02:00\" or 2026-03-01 (UTC unless a zone is given), seconds since 1970, "
                    "or how long ago: 30s, 90m, \"2h ago\", -1d",
                    span_printable(given).text, is_time ? " from 1970 to 9999" : "");
    *time = (uint64_t)found;
    return true;
}

time_text time_format(uint64_t time) {
    time_t seconds = (time_t)(time / SECOND);
    struct tm parts;
    time_text out;
    size_t used =
        strftime(out.text, sizeof out.text, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
    snprintf(out.text + used, sizeof out.text - used, ".%03uZ", (unsigned)(time % SECOND));
    return out;
}
