#include "ops/init/guess.h"

#include "ops/init/clues.h"
#include "ops/init/column_use.h"
#include "ops/readers/formats.h"

enum { CRITEO_NUMBERS = 13, CRITEO_IDS = 26, CRITEO_COLUMNS = 1 + CRITEO_NUMBERS + CRITEO_IDS };

#define LEAST_OVERLAP 0.2

static bool holds_labels(const column_guess *c, size_t rows, double share) {
    return !c->column->is_list && !c->values.separator && !c->column->is_repeated &&
           (double)c->values.labels >= share * (double)rows;
}

/* Lower for a likelier label. A few bad rows do not rule out a column that is named as one. */
static size_t label_rank(const guess *g, const column_guess *c) {
    size_t rows = g->sample->rows;
    if (c->column->role == CELL_IS_LABEL)
        return 0;
    if (is_label_name(c->name) && holds_labels(c, rows, 0.5))
        return label_name_rank(c->name);
    if (!holds_labels(c, rows, 1) || why_unnameable(c))
        return SIZE_MAX;
    bool is_at_edge = c == g->columns || c == g->columns + g->count - 1;
    return SIZE_MAX - 1 - 4 * (size_t)is_outcome_name(c->name) -
           2 * (size_t)(c->values.ids.count > 1) - is_at_edge;
}

static bool find_label(guess *g, const char *given, error *err) {
    column_guess *best = NULL;
    size_t least = SIZE_MAX;
    for (column_guess *c = g->columns; c < g->columns + g->count; c++) {
        size_t rank = !given                             ? label_rank(g, c)
                      : span_is_any_case(c->name, given) ? !span_is(c->name, given)
                                                         : SIZE_MAX;
        if (rank < least) {
            least = rank;
            best = c;
        }
    }
    if (!best && given)
        return fail(err, ERROR_INVALID, "there is no column \"%s\" (correct data.label)", given);
    if (!best)
        return fail(err, ERROR_INVALID,
                    "no column holds only 0 and 1, as a label does (give labelled data, or name "
                    "the column with --set data.label=NAME)");
    best->use = AS_LABEL;
    if (best->values.labels < g->sample->rows)
        best->note = "not always 0 or 1, so training will need --skip-bad-rows";
    else if (!given && !is_label_name(best->name) && !g->is_criteo)
        best->note = "check this: it was chosen for holding only 0 and 1";
    g->label = best;
    return true;
}

/* Only most need fit, so that a damaged cell does not hide what the file is. */
static bool has_criteo_values(const guess *g) {
    size_t all = 0, fitting = 0;
    for (size_t i = 1; i < CRITEO_COLUMNS; i++) {
        const sample_column *c = g->columns[i].column;
        all += c->values.count;
        for (size_t row = 0; row < c->values.count; row++) {
            span value = c->values.items[row];
            fitting += i > CRITEO_NUMBERS
                           ? value.size == 8 && span_has_only(value, "0123456789abcdef")
                           : span_has_only(value, "-.0123456789");
        }
    }
    return 10 * fitting >= 9 * all;
}

static bool name_criteo_columns(guess *g, error *err) {
    bool ends_in_separator =
        g->count == CRITEO_COLUMNS + 1 && g->columns[CRITEO_COLUMNS].column->values.count == 0;
    if (!g->sample->lacks_header || g->count != CRITEO_COLUMNS + (size_t)ends_in_separator ||
        !holds_labels(g->columns, g->sample->rows, 0.5) || !has_criteo_values(g))
        return true;
    g->count = CRITEO_COLUMNS;
    for (size_t i = 0; i < g->count; i++) {
        bool is_id = i > CRITEO_NUMBERS;
        const char *name = i == 0 ? "label"
                                  : arena_format(&g->memory, err, "%c%zu", is_id ? 'C' : 'I',
                                                 is_id ? i - CRITEO_NUMBERS : i);
        if (!name)
            return false;
        g->columns[i].name = span_of(name);
    }
    return true;
}

static bool is_criteo_name(span name) {
    if (name.size < 2 || name.size > 3 || !span_is_digits(span_after(name, 1)))
        return false;
    long number = strtol(name.data + 1, NULL, 10);
    return name.data[1] != '0' &&
           (name.data[0] == 'I' ? number <= CRITEO_NUMBERS
                                : name.data[0] == 'C' && number <= CRITEO_IDS);
}

static bool has_criteo_names(const guess *g) {
    size_t count = 0;
    for (size_t i = 0; i < g->count; i++)
        count += is_criteo_name(g->columns[i].name);
    return count == CRITEO_NUMBERS + CRITEO_IDS;
}

/* The id that a history is named after, or else the one whose values are most like its own. */
static const column_guess *find_target(const guess *g, const column_guess *history) {
    const column_guess *best = NULL;
    double most = LEAST_OVERLAP;
    for (const column_guess *c = g->columns; c < g->columns + g->count; c++) {
        if (c->use != AS_FEATURE || c->type != FEATURE_ID)
            continue;
        double overlap = profile_overlap(&c->values, &history->values);
        /* A user's history is of what the user chose, not of users. */
        if (names_share_subject(c->name, span_of("user")))
            continue;
        if (names_share_subject(c->name, history->name))
            return c;
        if (overlap > most) {
            most = overlap;
            best = c;
        }
    }
    return best;
}

static int compare_names(const void *a, const void *b) {
    return strverscmp(((const column_guess *)a)->name.data, ((const column_guess *)b)->name.data);
}

static bool measure_columns(guess *g, error *err) {
    const sample *s = g->sample;
    g->columns = arena_allocate(&g->memory, s->columns.count, sizeof *g->columns, err);
    for (size_t i = 0; g->columns && i < s->columns.count; i++) {
        column_guess *c = &g->columns[g->count++];
        *c = (column_guess){.column = &s->columns.items[i], .name = s->columns.items[i].name};
        if (!profile_measure(&c->values, s, c->column, err))
            return false;
    }
    bool has_order = s->format != &tfrecord_format && s->format != &ofrecord_format &&
                     s->format != &libffm_format;
    if (g->columns && !has_order)
        qsort(g->columns, g->count, sizeof *g->columns, compare_names);
    return g->columns != NULL;
}

bool guess_make(guess *g, const sample *s, const char *label, error *err) {
    *g = (guess){.sample = s};
    if (!measure_columns(g, err) || !name_criteo_columns(g, err))
        return false;
    g->is_criteo = has_criteo_names(g);
    if (!find_label(g, label, err))
        return false;
    size_t features = 0;
    for (column_guess *c = g->columns; c < g->columns + g->count; c++) {
        if (c != g->label && g->is_criteo && is_criteo_name(c->name)) {
            c->use = AS_FEATURE;
            c->type = c->name.data[0] == 'I' ? FEATURE_NUMBER : FEATURE_ID;
        } else if (c != g->label && !choose_use(g, c, err)) {
            return false;
        }
        features += c->use == AS_FEATURE;
    }
    for (column_guess *c = g->columns; c < g->columns + g->count; c++)
        if (c->use == AS_FEATURE && c->type == FEATURE_SEQUENCE)
            c->target = find_target(g, c);
    return features > 0 || fail(err, ERROR_INVALID,
                                "no column beside the label can be a feature (add some columns)");
}

void guess_free(guess *g) {
    for (size_t i = 0; i < g->count; i++)
        free(g->columns[i].values.ids.items);
    arena_free(&g->memory);
}
