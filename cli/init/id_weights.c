/* The weights of ids, and how lists are pooled. */
#include "cli/init/clues.h"
#include "cli/init/list_form.h"
#include "cli/init/steps.h"
#include "model/features/list_text.h"

enum { MOST_ROWS_COMPARED = 10000 };

/* The largest mean of weights that is summed. Weights of 50 learn badly, and of 8,000 diverge. */
#define LARGEST_SUMMED_WEIGHT 5

typedef struct {
    bool are_same, vary;
} lengths;

static bool compare_lengths(const column_guess *a, const column_guess *b, lengths *found,
                            error *err) {
    cell_splitter left = {.separator = a->values.separator};
    cell_splitter right = {.separator = b->values.separator};
    size_t rows = size_min(a->column->by_row.count, MOST_ROWS_COMPARED), first = 0;
    bool ok = true;
    *found = (lengths){.are_same = true};
    for (size_t row = 0; found->are_same && row < rows; row++) {
        ok = cell_split(&left, cell_in_row(a->column, row), err) &&
             cell_split(&right, cell_in_row(b->column, row), err);
        found->are_same = ok && left.values.count == right.values.count;
        first = first > 0 ? first : left.values.count;
        found->vary |= left.values.count > 0 && left.values.count != first;
    }
    cell_splitter_free(&left);
    cell_splitter_free(&right);
    return ok || err->kind == ERROR_INVALID;
}

static bool may_be_weights(const column_guess *c) {
    const profile *p = &c->values;
    return is_list(c) && profile_is_numeric(p) && !p->has_weights && !why_unnameable(c) &&
           (p->fractions > 0 ? c->use == AS_NOTHING
                             : c->use == AS_FEATURE && is_id_weights_name(c->name));
}

/* A sequence takes no weights, and is worth more than the prices or ratings beside it. */
static bool may_take(const column_guess *ids, const column_guess *weights) {
    return ids != weights && ids->use == AS_FEATURE && is_list(ids) && !ids->weights &&
           !ids->values.has_weights && !may_be_weights(ids) &&
           (ids->type == FEATURE_IDS || is_id_weights_name(weights->name));
}

/* Training splits the weights as it splits the ids. */
static bool are_split_alike(const column_guess *ids, const column_guess *weights) {
    return strcmp(ids->values.separator, weights->values.separator) == 0 ||
           span_is(span_of(weights->values.separator), PRINTED_LIST);
}

/* The nearest wins, and the one before wins a tie. Lists of one fixed length may match by chance,
 * as an embedding's would, so those must be neighbours or be named as weights. */
static bool pair(guess *g, column_guess *weights, error *err) {
    for (ptrdiff_t step = 1; step < 2 * (ptrdiff_t)g->count; step++) {
        ptrdiff_t at = weights - g->columns + (step % 2 ? -(step + 1) / 2 : step / 2);
        if (at < 0 || at >= (ptrdiff_t)g->count)
            continue;
        column_guess *ids = &g->columns[at];
        lengths found;
        if (!may_take(ids, weights) || !are_split_alike(ids, weights))
            continue;
        if (!compare_lengths(ids, weights, &found, err))
            return false;
        if (found.are_same && (found.vary || step <= 2 || is_id_weights_name(weights->name))) {
            ids->type = FEATURE_IDS;
            ids->weights = weights;
            weights->use = AS_ID_WEIGHTS;
            break;
        }
    }
    return true;
}

bool pair_id_weights(guess *g, error *err) {
    for (column_guess *c = g->columns; !g->sample->is_sparse && c < columns_end(g); c++)
        if (may_be_weights(c) && !c->is_outcome && !pair(g, c, err))
            return false;
    return true;
}

/* A sum over a long list can be large enough to upset training. But a mean keeps only the ratios of
 * a row's weights, and sparse formats mean a sum. */
bool choose_pooling(guess *g, error *err) {
    for (column_guess *c = g->columns; c < columns_end(g); c++) {
        if (c->use != AS_FEATURE || c->type != FEATURE_IDS)
            continue;
        sizes weights = c->weights ? c->weights->values.number_sizes : c->values.weights;
        bool are_large = weights.total > LARGEST_SUMMED_WEIGHT * weights.count;
        c->takes_mean = are_large || !(c->weights || c->values.has_weights || g->sample->is_sparse);
        if (are_large &&
            !guess_note(g, c, err, "its weights are too large to sum, so only their ratios count"))
            return false;
    }
    return true;
}
