#include "daemon/learning/corrections.h"

corrector corrector_for(model *m) {
    return (corrector){m, .rows = batch_empty(m->settings)};
}

void corrector_free(corrector *c) {
    scorer_destroy(c->scorer);
    batch_free(&c->rows);
}

static bool score_corrections(corrector *c, const example_set *examples, scoring *now, error *err) {
    c->rows.rows = 0;
    for (uint32_t row = 0; row < examples->batch.rows; row++)
        if (examples->origins.items[row].role == ROLE_CORRECTION &&
            !batch_append(&c->rows, &examples->batch, row, 1, err))
            return false;
    if (c->rows.rows == 0)
        return true;
    c->scorer = c->scorer ? c->scorer : scorer_create(c->model, 1, err);
    if (!c->scorer)
        return false;
    scorer_use_fp32(c->scorer);
    return scorer_score(c->scorer, &c->rows, now, err);
}

/* A step takes the mean of its rows. Clicks come apart from impressions, and often end up in a
 * small batch, where each would count for many. */
bool corrector_weigh(corrector *c, example_set *examples, uint32_t batch_size, error *err) {
    batch *b = &examples->batch;
    float fill = (float)b->rows / (float)batch_size;
    scoring now = {0};
    if (!score_corrections(c, examples, &now, err))
        return false;
    for (uint32_t row = 0, corrections = 0; row < b->rows; row++) {
        const example_origin *o = &examples->origins.items[row];
        if (o->role == ROLE_PROVISIONAL)
            b->weights.items[row] = fill * origin_weight(o, false);
        else if (o->role == ROLE_CORRECTION && now.scores)
            b->weights.items[row] = fill * correction_weight(o, now.scores[corrections++]);
    }
    return true;
}
