/* What one column is for, once the label is known. */
#include "cli/init/clues.h"
#include "cli/init/steps.h"
#include "cli/readers/bytes/byte_kinds.h"
#include "cli/readers/formats/formats.h"

/* In fewer rows, values may all differ by chance. */
enum { ROWS_TO_TRUST = 1000 };

/* With more values than this, 1.1 and 1.10 are a number as two tools wrote it. */
enum { MOST_VERSIONS = 200 };

/* Below this value, "hour" or "day" is a category; above it, a moment such as 141021. */
#define LEAST_TIMESTAMP 1e5f

/* YAML refuses these controls or takes them for line ends, and names are printed unescaped. */
static bool has_rare_control(const char *name) {
    for (const unsigned char *at = (const unsigned char *)name; *at; at++)
        if (at[0] == 0x7f || (at[0] == 0xc2 && at[1] < 0xa0))
            return true;
    return strstr(name, "\u2028") || strstr(name, "\u2029");
}

const char *why_unnameable(const column_guess *c) {
    if (span_trim(c->name).size == 0)
        return "it has no name";
    if (c->column->is_repeated)
        return "two columns have this name";
    if (!bytes_are_utf8(c->name, true) || c->name.size > LONGEST_NAME ||
        strlen(c->name.data) < c->name.size || strstr(c->name.data, "..") ||
        has_rare_control(c->name.data))
        return "a config cannot hold this name";
    return NULL;
}

/* From 2001 to 2039, in seconds or a finer unit, and never falling for long. */
static bool counts_time(const guess *g, const column_guess *c) {
    double unit = 1;
    while (unit < 1e9 && c->values.least >= 1e12 * unit)
        unit *= 1000;
    if (c->values.least < 1e9 * unit || c->values.greatest > 2.2e9 * unit ||
        c->values.ids.count < ROWS_TO_TRUST)
        return false;
    const sample_cell *cells = c->column->cells.items;
    size_t falls = 0;
    for (size_t i = EMPTY_CELL + 2; i < ROWS_TO_TRUST; i++)
        falls += cell_number(g->sample, &cells[i]) < cell_number(g->sample, &cells[i - 1]);
    return 10 * falls < ROWS_TO_TRUST;
}

static bool is_timestamp(const guess *g, const column_guess *c) {
    const profile *p = &c->values;
    return 2 * p->dates > p->count || (profile_is_numeric(p) && p->least >= LEAST_TIMESTAMP &&
                                       !is_list(c) && (is_time_name(c->name) || counts_time(g, c)));
}

/* A long log repeats a row now and then. */
static bool is_row_id(const guess *g, const column_guess *c) {
    const profile *p = &c->values;
    size_t rows = g->sample->rows;
    if (is_list(c) || p->ids.count < rows - rows / ROWS_TO_TRUST || rows < 2 ||
        (p->fractions > 0 && p->other.size == 0))
        return false;
    /* Where each row is a group, its key comes again on another day. */
    return is_row_id_name(c->name) ||
           (rows >= ROWS_TO_TRUST && name_suggests(c->name) != SUGGESTS_NUMBER && !g->impressions);
}

static const char *why_left_out(const guess *g, const column_guess *c) {
    const profile *p = &c->values;
    if (why_unnameable(c))
        return why_unnameable(c);
    if (c->column->role == CELL_IS_WEIGHT)
        return "an event's weight, which always applies";
    if (c->column->is_nested || p->has_other_members)
        return "it is nested, or uneven; flatten it to use it";
    if (p->list_fault)
        return p->list_fault;
    if (p->count == 0)
        return "it has no value in these examples";
    if (span_equal(c->name, g->label->name))
        return "it has the label's name";
    if (c->column->is_in_path && c->column->cells.count == 2 &&
        filled_rows(c->column) == g->sample->rows)
        return "a folder's name, which is the same for all these examples";
    if (g->sample->format == &libsvm_format && span_is(c->name, "qid"))
        return "a query's id, whose values will not come again";
    if (is_timestamp(g, c))
        return "a timestamp, whose values will not come again";
    if (is_row_id(g, c) ||
        (g->label->column->role == CELL_IS_LABEL && span_is(c->name, "batch_id")))
        return "an example's own id, whose values will not come again";
    if (is_list(c) && profile_is_numeric(p) && p->fractions > 0 && !p->has_weights &&
        !is_version_name(c->name) && !g->sample->is_sparse)
        return "a list of numbers; give each a column to use it";
    if (p->formatted > 0 && p->formatted + p->numbers == p->count && !is_version_name(c->name))
        return "its numbers have units, or may have grouped thousands; save them plainly, or set "
               "data.decimal, to use it";
    return NULL;
}

static bool holds_versions(const column_guess *c) {
    const profile *p = &c->values;
    return is_version_name(c->name) ||
           (name_suggests(c->name) != SUGGESTS_NUMBER && p->ids.count <= MOST_VERSIONS &&
            id_set_shared(&p->twins, &p->ids) > 0);
}

/* A field with one index says all that it has to say by its values. */
static bool is_libffm_number(const guess *g, const column_guess *c) {
    const sample_column *ids = c->column;
    return g->sample->format == &libffm_format && ids->cells.count == 2 &&
           ids->cells.items[1].count == 1 && ids->weights.least < ids->weights.greatest;
}

/* An integer is an id unless its name says otherwise: a count that is taken for an id still helps,
 * and an id that is taken for a number does not. */
static feature_type choose_type(const guess *g, const column_guess *c) {
    const profile *p = &c->values;
    if (c->column->is_number || is_libffm_number(g, c))
        return FEATURE_NUMBER;
    if (is_list(c))
        return is_history_name(c->name) && !p->has_weights && !g->sample->is_sparse
                   ? FEATURE_SEQUENCE
                   : FEATURE_IDS;
    if (!profile_is_numeric(p) || holds_versions(c))
        return FEATURE_ID;
    /* A column of nothing but f may have an m in its next row. */
    if (p->fractions > 0 || (p->booleans == p->count && p->ids.count > 1))
        return FEATURE_NUMBER;
    return name_suggests(c->name) == SUGGESTS_NUMBER ? FEATURE_NUMBER : FEATURE_ID;
}

static bool has_weight(const guess *g) {
    for (size_t i = 0; i < g->count; i++)
        if (g->columns[i].use == AS_WEIGHT || g->columns[i].column->role == CELL_IS_WEIGHT)
            return true;
    return false;
}

static bool is_weight(const guess *g, const column_guess *c) {
    return is_weight_name(c->name) && !is_list(c) && profile_is_numeric(&c->values) &&
           c->values.least >= 0 && !has_weight(g) && !g->sample->is_sparse;
}

static bool is_spoilt_number(const column_guess *c) {
    const profile *p = &c->values;
    return !is_list(c) && p->other.size > 0 && 2 * p->numbers > p->count && !holds_versions(c) &&
           (p->fractions > 0 || name_suggests(c->name) == SUGGESTS_NUMBER);
}

/* One word among numbers, such as "?", is that column's word for a missing one. */
static bool mend_number(guess *g, column_guess *c, error *err) {
    span word = c->values.other;
    if (c->values.has_other_texts || !bytes_are_utf8(word, true) || memchr(word.data, 0, word.size))
        return guess_note(g, c, err,
                          "to make it a number, name its cells such as \"%s\" in `missing`",
                          span_printable(word).text);
    c->type = FEATURE_NUMBER;
    state_missing(c, word);
    return true;
}

bool choose_use(guess *g, column_guess *c, error *err) {
    if (g->is_criteo && is_criteo_name(c->name)) {
        c->use = AS_FEATURE;
        c->type = c->name.data[0] == 'I' ? FEATURE_NUMBER : FEATURE_ID;
        return true;
    }
    if (g->sample->format == &libffm_format && span_starts_with(c->name, span_of("value_")))
        return true;
    c->note = why_left_out(g, c);
    if (c->note)
        return true;
    c->type = choose_type(g, c);
    if (c->type != FEATURE_NUMBER && c->values.id_fault)
        return guess_note(g, c, err, "%s, or list it as a number", c->values.id_fault);
    c->use = is_weight(g, c) ? AS_WEIGHT : AS_FEATURE;
    /* A plain "weight" may as well be a product's. */
    c->is_only_suggested = c->use == AS_WEIGHT && !memchr(c->name.data, '_', c->name.size);
    return !is_spoilt_number(c) || mend_number(g, c, err);
}
