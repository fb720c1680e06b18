#include "daemon/learning/corrections.h"

corrector corrector_for(model *m) {
    return (corrector){m, .rows = batch_empty(m->settings)};
}

void corrector_free(corrector *c) {
    scorer_destroy(c->scorer);
    batch_free(&c->rows);
}

bool corrector_weigh(corrector *c, example_set *examples, error *err) {
    batch *b = &examples->batch;
    const example_origin *origins = examples->origins.items;
    c->rows.rows = 0;
    for (uint32_t row = 0; row < b->rows; row++)
        if (origins[row].role == ROLE_CORRECTION && !batch_append(&c->rows, b, row, 1, err))
            return false;
    if (c->rows.rows == 0)
        return true;
    scoring now;
    c->scorer = c->scorer ? c->scorer : scorer_create(c->model, 1, err);
    if (!c->scorer || !scorer_score(c->scorer, &c->rows, &now, err))
        return false;
    for (uint32_t row = 0; row < b->rows; row++)
        if (origins[row].role == ROLE_CORRECTION)
            b->weights.items[row] = correction_weight(&origins[row], *now.scores++);
    return true;
}
