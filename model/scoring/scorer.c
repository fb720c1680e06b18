#include "model/scoring/scorer.h"

#include "model/scoring/card_scoring.h"

struct scorer {
    workspace work;
    card_scoring card;
    id_lookups lookups;
};

static bool prepare_card(scorer *s, workspace_use use, error *err) {
    if (!s->work.model->device->card || use == FOR_CHECKS)
        return true;
    if (!card_scoring_init(&s->card, &s->work, err))
        return false;
    return s->card.graphs.count > 0 || use != FOR_REQUESTS ||
           part_reserve_largest(&s->work.pass, err);
}

static scorer *create(model *m, unsigned threads, workspace_use use, error *err) {
    scorer *s = memory_zeroed(1, sizeof *s, err);
    if (s && workspace_init(&s->work, m, threads, use, err) && prepare_card(s, use, err))
        return s;
    scorer_destroy(s);
    return NULL;
}

scorer *scorer_create(model *m, unsigned threads, error *err) {
    return create(m, threads, FOR_SCORING, err);
}

scorer *scorer_create_urgent(model *m, error *err) {
    return create(m, 1, FOR_REQUESTS, err);
}

scorer *scorer_create_for_checks(model *m, error *err) {
    return create(m, 1, FOR_CHECKS, err);
}

void scorer_destroy(scorer *s) {
    if (!s)
        return;
    workspace_free(&s->work);
    card_scoring_free(&s->card, s->work.model->device);
    free(s);
}

void scorer_use_fp32(scorer *s) {
    s->work.precision = PRECISION_FP32;
}

static bool score_on_card(scorer *s, const batch *b, scoring *result, error *err) {
    workspace *w = &s->work;
    if (!card_scoring_run(&s->card, w, b, err))
        return false;
    *result = (scoring){w->scores.items, s->card.step};
    bool all_found = s->card.all_hit || !memchr(w->found.items, false, w->index.keys.count);
    s->lookups = (id_lookups){s->card.keys.items, w->found.items, all_found};
    return true;
}

static bool fetch_and_score(scorer *s, const batch *b, scoring *result, error *err) {
    workspace *w = &s->work;
    bool ok = workspace_forward(w, b, err);
    if (ok) {
        *result = (scoring){w->scores.items, w->weights->step};
        s->lookups = (id_lookups){w->index.numbers.items, w->found.items,
                                  !memchr(w->found.items, false, w->index.keys.count)};
    }
    return workspace_finish(w, ok, err);
}

bool scorer_score(scorer *s, const batch *b, scoring *result, error *err) {
    const workspace *w = &s->work;
    bool has_graph = w->precision == w->model->pool.precision && graphs_fit(&s->card.graphs, b);
    return (has_graph ? score_on_card : fetch_and_score)(s, b, result, err);
}

bool scorer_is_broken(const scorer *s) {
    return s->work.stream_failed || database_is_given_up(row_store_database(s->work.model->store));
}

bool scores_are_finite(const float *scores, uint32_t count, error *err) {
    for (uint32_t i = 0; i < count; i++)
        if (isnan(scores[i]))
            return fail(err, ERROR_INVALID, "row %u overflows the model, so it has no score", i);
    return true;
}

absent_ids scorer_absent_ids(const scorer *s) {
    const workspace *w = &s->work;
    const bool *degraded = row_cursor_degraded(w->cursor);
    absent_ids absent = {0};
    for (size_t key = 0; !s->lookups.all_found && key < w->index.keys.count; key++)
        *(degraded && degraded[key] ? &absent.degraded : &absent.unknown) += !w->found.items[key];
    return absent;
}

id_lookups scorer_lookups(const scorer *s) {
    return s->lookups;
}

void scorer_offer(scorer *s) {
    if (!s->work.stream_failed)
        row_cursor_offer(s->work.cursor, false);
}
