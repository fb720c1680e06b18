#include "cli/readers/tallies.h"

#include "model/features/id_text.h"
#include "model/features/values.h"

#include <math.h>

/* Each example is learned by itself. A larger count is more likely a time or an id. */
enum { LARGEST_COUNT = 1000000000 };

/* A 32-bit float would round a large count. */
static bool read_whole(const column *c, const char *role, uint32_t *whole, error *err) {
    span text = span_trim(token_text(c->tokens[0]));
    float rounded;
    double exact;
    if (!value_as_number(c, 0, &rounded, err))
        return false;
    if (!parse_real(text, &exact))
        exact = rounded;
    if (isnan(exact))
        return fail(err, ERROR_INVALID, "the %s is missing", role);
    if (exact < 0 || exact > LARGEST_COUNT || exact != floor(exact))
        return fail(err, ERROR_INVALID,
                    "\"%s\" is not a whole number from 0 to %d (with data.count, the count is of "
                    "examples and the label is of their clicks)",
                    span_printable(text).text, LARGEST_COUNT);
    *whole = (uint32_t)exact;
    return true;
}

static bool read_clicks(const column *label, tally *t, error *err) {
    float plain;
    if (t->examples == 1 && value_as_label(label, 0, &plain, err)) {
        t->clicks = plain > 0;
        return true;
    }
    return read_whole(label, "label", &t->clicks, err) &&
           (t->clicks <= t->examples ||
            fail(err, ERROR_INVALID,
                 "there are more clicks than examples, %u of %u (count each clicked example once)",
                 t->clicks, t->examples));
}

bool tally_read(const column *label, const column *count, tally *t, error *err) {
    *t = (tally){.examples = 1};
    if (count && !read_whole(count, "count", &t->examples, err))
        return fail_at(err, "column %s", count->name.data);
    return read_clicks(label, t, err) || fail_at(err, "column %s", label->name.data);
}

bool tally_check_absent(span name, span label, error *err) {
    double value;
    bool is_plain = label.size == 1 && (label.data[0] == '0' || label.data[0] == '1');
    return is_plain || !parse_real(span_trim(label), &value) || !(value > 1) ||
           value != floor(value) || isinf(value) ||
           fail(err, ERROR_INVALID,
                "column %s: \"%s\" is not a label; use 0 or 1 (if it counts clicks, name the "
                "column that counts impressions in data.count)",
                name.data, span_printable(label).text);
}
