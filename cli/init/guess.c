#include "cli/init/guess.h"

#include "base/text.h"
#include "cli/init/clues.h"
#include "cli/init/steps.h"
#include "cli/readers/formats/formats.h"

#include <stdarg.h>

#define LEAST_OVERLAP 0.2

bool guess_note(guess *g, column_guess *c, error *err, const char *format, ...) {
    char text[ERROR_MESSAGE_SIZE];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    c->note =
        arena_format(&g->memory, err, "%s%s%s", c->note ? c->note : "", c->note ? "; " : "", text);
    return c->note != NULL;
}

/* The id that a history is named after, or else the one whose values are most like its own. */
static const column_guess *find_target(const guess *g, const column_guess *history) {
    const column_guess *best = NULL;
    double most = LEAST_OVERLAP;
    for (const column_guess *c = g->columns; c < columns_end(g); c++) {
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
        if (!profile_measure(&c->values, s, c->column, &g->memory, err))
            return false;
    }
    g->has_order = s->format != &tfrecord_format && s->format != &ofrecord_format && !s->is_sparse;
    if (g->columns && !g->has_order)
        qsort(g->columns, g->count, sizeof *g->columns, compare_names);
    return g->columns != NULL;
}

static bool choose_uses(guess *g, error *err) {
    for (column_guess *c = g->columns; c < columns_end(g); c++)
        if (c->use == AS_NOTHING && !choose_use(g, c, err))
            return false;
    return true;
}

static void find_targets(guess *g) {
    for (column_guess *c = g->columns; c < columns_end(g); c++)
        if (c->use == AS_FEATURE && c->type == FEATURE_SEQUENCE)
            c->target = find_target(g, c);
}

/* A sequence has its target's table. */
static bool shares_table(const column_guess *a, const column_guess *b) {
    return (a->target ? a->target : a) == (b->target ? b->target : b);
}

static bool would_merge_values(const guess *g, const column_guess *c) {
    for (const column_guess *other = g->columns; other < columns_end(g); other++)
        if (shares_table(c, other) && id_set_shared(&c->values.twins, &other->values.ids) > 0)
            return true;
    return false;
}

static bool choose_verbatim(guess *g, error *err) {
    for (column_guess *c = g->columns; c < columns_end(g); c++) {
        if (c->use != AS_FEATURE || c->type == FEATURE_NUMBER || !would_merge_values(g, c))
            continue;
        for (column_guess *other = g->columns; other < columns_end(g); other++)
            other->verbatim |= shares_table(c, other);
        if (!guess_note(g, c, err, "or values such as 1.1 and 1.10, or f and 0, would be one id"))
            return false;
    }
    return true;
}

static bool check_features(const guess *g, error *err) {
    const column_guess *left_out = NULL;
    for (const column_guess *c = g->columns; c < columns_end(g); c++) {
        if (c->use == AS_FEATURE)
            return true;
        left_out = !left_out && c->use == AS_NOTHING && c->note ? c : left_out;
    }
    if (!left_out)
        return fail(err, ERROR_INVALID,
                    "no column beside the label can be a feature (add some columns)");
    return fail(err, ERROR_INVALID,
                "no column beside the label can be a feature; \"%s\" is left out: %s",
                text_shown(left_out->name).text, left_out->note);
}

bool guess_make(guess *g, const sample *s, const data_settings *given, error *err) {
    *g = (guess){.sample = s, .given = given};
    if (!measure_columns(g, err) || !recognise_criteo(g, err) || !find_label(g, err) ||
        !choose_uses(g, err) || !follow_sampling_trace(g, err) || !leave_out_outcomes(g, err) ||
        !pair_id_weights(g, err))
        return false;
    find_targets(g);
    return choose_pooling(g, err) && choose_verbatim(g, err) && choose_missing(g, err) &&
           check_features(g, err);
}

void guess_free(guess *g) {
    for (size_t i = 0; i < g->count; i++)
        profile_free(&g->columns[i].values);
    arena_free(&g->memory);
}
