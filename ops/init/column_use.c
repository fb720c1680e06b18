#include "ops/init/column_use.h"

#include "base/json.h"
#include "ops/init/clues.h"
#include "ops/readers/formats.h"

/* In fewer rows, values may all differ by chance. */
enum { ROWS_TO_TRUST = 1000, ROWS_TO_COMPARE = 30 };

/* Below it, "hour" or "day" is a category; above, a moment such as 141021. */
#define LEAST_TIMESTAMP 1e5f

/* YAML refuses these or takes them for line ends, and the config is printed without escaping them.
 */
static bool has_rare_control(const char *name) {
    for (const unsigned char *at = (const unsigned char *)name; *at; at++)
        if (at[0] == 0x7f || (at[0] == 0xc2 && at[1] < 0xa0))
            return true;
    return strstr(name, "\u2028") || strstr(name, "\u2029");
}

const char *why_unnameable(const column_guess *c) {
    json_t *text = json_stringn(c->name.data, c->name.size);
    bool is_utf8 = text != NULL;
    json_decref(text);
    if (span_trim(c->name).size == 0)
        return "it has no name";
    if (c->column->is_repeated)
        return "two columns have this name";
    if (!is_utf8 || c->name.size > LONGEST_NAME || strlen(c->name.data) < c->name.size ||
        strstr(c->name.data, "..") || has_rare_control(c->name.data))
        return "a config cannot hold this name";
    return NULL;
}

static bool is_list(const column_guess *c) {
    return c->column->is_list || c->values.separator;
}

static bool is_integer(const profile *p) {
    return p->numbers == p->count && p->fractions == 0;
}

static bool is_timestamp(const column_guess *c) {
    const profile *p = &c->values;
    return 2 * p->dates > p->count ||
           (p->numbers == p->count && p->least >= LEAST_TIMESTAMP && is_time_name(c->name));
}

static bool is_row_id(const guess *g, const column_guess *c) {
    const profile *p = &c->values;
    size_t rows = g->sample->rows;
    if (is_list(c) || p->ids.count < rows || rows < 2 || (p->fractions > 0 && p->other.size == 0))
        return false;
    return is_row_id_name(c->name) ||
           (rows >= ROWS_TO_TRUST && name_suggests(c->name) != SUGGESTS_NUMBER);
}

static bool is_one(span label) {
    label = span_trim(label);
    return span_is_any_case(label, "true") ||
           (label.data[0] != '-' && memchr(label.data, '1', label.size));
}

static bool gives_label_away(const guess *g, const column_guess *c) {
    size_t rows = g->sample->rows, same = 0;
    if (is_list(c) || c->values.labels != rows)
        return false;
    if (is_outcome_name(c->name))
        return true;
    if (rows < ROWS_TO_COMPARE || g->label->values.labels != rows || c->values.ids.count < 2 ||
        g->label->column->values.count != rows || c->column->values.count != rows)
        return false;
    for (size_t i = 0; i < rows; i++)
        same += is_one(c->column->values.items[i]) == is_one(g->label->column->values.items[i]);
    return same == 0 || same == rows;
}

static const char *why_left_out(const guess *g, const column_guess *c) {
    const profile *p = &c->values;
    if (why_unnameable(c))
        return why_unnameable(c);
    if (c->column->role == CELL_IS_WEIGHT)
        return "an event's weight, which always applies";
    if (c->column->is_nested)
        return "it is nested, or uneven; flatten it to use it";
    if (p->count == 0)
        return "it has no value in these rows";
    if (span_equal(c->name, g->label->name) || gives_label_away(g, c))
        return "like the label, it seems to be known only after the ad is shown";
    if (is_timestamp(c))
        return "a timestamp, whose values will not come again";
    if (is_row_id(g, c) ||
        (g->label->column->role == CELL_IS_LABEL && span_is(c->name, "batch_id")))
        return "a row id, whose values will not come again";
    if (is_list(c) && p->numbers == p->count && p->fractions > 0)
        return "a list of numbers; give each a column to use it";
    if (p->formatted > 0 && p->formatted + p->numbers == p->count)
        return "its numbers have units, or may have grouped thousands; save them plainly to use it";
    return NULL;
}

/* A field may have several indexes in any later row, and `ids` with one is the same as `id`. */
static void choose_libffm_use(column_guess *c) {
    bool is_index = c->name.data[0] == 'f';
    c->type = is_index ? FEATURE_IDS : FEATURE_NUMBER;
    if (is_index || c->values.least != 1 || c->values.greatest != 1)
        c->use = AS_FEATURE;
}

/* An integer is an id unless its name says otherwise: a count that is taken for an id still helps,
 * and an id that is taken for a number does not. */
static feature_type choose_type(const column_guess *c) {
    const profile *p = &c->values;
    if (is_list(c))
        return is_history_name(c->name) ? FEATURE_SEQUENCE : FEATURE_IDS;
    if (p->numbers < p->count)
        return FEATURE_ID;
    /* As ids, pandas's True and JSON's true would differ. */
    if (!is_integer(p) || p->booleans == p->count)
        return FEATURE_NUMBER;
    return name_suggests(c->name) == SUGGESTS_NUMBER ? FEATURE_NUMBER : FEATURE_ID;
}

static bool has_weight(const guess *g) {
    for (size_t i = 0; i < g->count; i++)
        if (g->columns[i].use == AS_WEIGHT || g->columns[i].column->role == CELL_IS_WEIGHT)
            return true;
    return false;
}

bool choose_use(guess *g, column_guess *c, error *err) {
    const profile *p = &c->values;
    if (g->sample->format == &libffm_format) {
        choose_libffm_use(c);
        return true;
    }
    c->note = why_left_out(g, c);
    if (c->note)
        return true;
    if (is_weight_name(c->name) && !is_list(c) && p->numbers == p->count && p->least >= 0 &&
        !has_weight(g)) {
        c->use = AS_WEIGHT;
        return true;
    }
    c->use = AS_FEATURE;
    c->type = choose_type(c);
    if (is_list(c) || p->other.size == 0 || 2 * p->numbers <= p->count ||
        (p->fractions == 0 && name_suggests(c->name) != SUGGESTS_NUMBER))
        return true;
    c->note = arena_format(&g->memory, err, "to make it a number, empty its cells such as \"%s\"",
                           span_printable(p->other).text);
    return c->note != NULL;
}
