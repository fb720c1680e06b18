#include "daemon/serving/prediction.h"

#include "daemon/net/backlog.h"

#include <assert.h>

static void reply(served_model *s, prediction *p, const prediction_result *result) {
    error err;
    if (!scores_are_finite(result->scores, result->count, &err)) {
        p->done(p, NULL, &err);
        return;
    }
    traffic_count_scores(s->process->traffic, result->count, result->unknown_ids);
    if (result->degraded_ids > 0)
        atomic_fetch_add(&s->degraded_ids, result->degraded_ids);
    p->done(p, result, NULL);
}

static void reply_without_scores(served_model *s, const version *v, prediction *p) {
    uint64_t step =
        v->learning ? learning_report(v->learning).learned.step : atomic_load(&v->followed_step);
    reply(s, p, &(prediction_result){.version = v->record.name, .step = step});
}

static void score(served_model *s, const version *v, const desk *at, lane *own, prediction *p) {
    const batch *b = &at->examples;
    scoring scored;
    error err;
    feature_counts_add_numbers(own->counts, at->encoder, b->count);
    traffic_count_batch(s->process->traffic);
    if (!scorer_score(own->scorer, b, &scored, &err)) {
        if (scorer_is_broken(own->scorer))
            give_up_on_device(&s->process->device_failed, &err);
        p->done(p, NULL, &err);
        return;
    }
    feature_counts_add_ids(own->counts, b, scorer_lookups(own->scorer));
    absent_ids absent = scorer_absent_ids(own->scorer);
    reply(s, p,
          &(prediction_result){scored.scores, b->count, absent.unknown, absent.degraded,
                               v->record.name, scored.step});
    scorer_offer(own->scorer);
}

/* While a worker waits for a lane, its backlog grows and is shed, as when the worker computes. */
static void score_on_a_lane(served_model *s, version *v, unsigned desk_number, prediction *p) {
    lane *own = lanes_take(v->lanes, desk_number - DESK_FIRST_WORKER, p->deadline);
    if (!own) {
        p->done(p, NULL, &overloaded);
        return;
    }
    score(s, v, &v->desks[desk_number], own, p);
    lanes_give_back(v->lanes, own);
}

void prediction_run(served_model *s, unsigned desk_number, prediction *p) {
    version *v = serving_acquire(s);
    assert(p->done && p->deadline > 0);
    assert(desk_number >= DESK_FIRST_WORKER && desk_number < v->desk_count);
    desk *at = &v->desks[desk_number];
    error err;
    if (!encoder_take_request(at->encoder, &p->input, &at->examples, &err))
        p->done(p, NULL, &err);
    else if (at->examples.count == 0)
        reply_without_scores(s, v, p);
    else
        score_on_a_lane(s, v, desk_number, p);
    serving_release(s, v);
}
