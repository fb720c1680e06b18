#include "model/scoring/scorer.h"

#include "model/scoring/workspace.h"

#include <assert.h>

struct scorer {
    workspace work;
    ARRAY(uint32_t) counted_for; /* by key: `first` + 1 of the last scorer_absent_ids to meet it */
};

static scorer *create(model *m, unsigned threads, workspace_use use, error *err) {
    scorer *s = memory_zeroed(1, sizeof *s, err);
    if (s && workspace_init(&s->work, m, threads, use, err))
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

void scorer_destroy(scorer *s) {
    if (!s)
        return;
    workspace_free(&s->work);
    free(s->counted_for.items);
    free(s);
}

void scorer_use_fp32(scorer *s) {
    s->work.precision = PRECISION_FP32;
}

bool scorer_score(scorer *s, const batch *b, scoring *result, error *err) {
    workspace *w = &s->work;
    bool ok =
        workspace_forward(w, b, err) && array_reserve(&s->counted_for, w->pass.key_count, err);
    if (ok) {
        memset(s->counted_for.items, 0, w->pass.key_count * sizeof(uint32_t));
        *result = (scoring){w->scores.items, w->weights->step};
    }
    return workspace_finish(w, ok, err);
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

absent_ids scorer_absent_ids(scorer *s, const batch *b, uint32_t first, uint32_t count) {
    assert(b->count == s->work.scores.count && first + count <= b->count);
    const uint32_t *keys = s->work.index.numbers.items;
    uint32_t end = b->offsets.items[(size_t)(first + count) * b->fields];
    const bool *degraded = row_cursor_degraded(s->work.cursor);
    absent_ids absent = {0};
    for (uint32_t i = b->offsets.items[(size_t)first * b->fields]; i < end; i++) {
        if (s->work.found.items[keys[i]] || s->counted_for.items[keys[i]] == first + 1)
            continue;
        s->counted_for.items[keys[i]] = first + 1;
        ++*(degraded && degraded[keys[i]] ? &absent.degraded : &absent.unknown);
    }
    return absent;
}

id_lookups scorer_lookups(const scorer *s) {
    const workspace *w = &s->work;
    return (id_lookups){w->index.numbers.items, w->found.items,
                        !memchr(w->found.items, false, w->pass.key_count)};
}

void scorer_offer(scorer *s) {
    if (!s->work.stream_failed)
        row_cursor_offer(s->work.cursor, false);
}
