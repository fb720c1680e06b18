#include "model/placement/trial.h"

#include "base/clock.h"
#include "model/scoring/scorer.h"

#define TRIAL_SECONDS 0.1

/* The first round fills the cache, and the second takes the way that the timed ones will. */
enum { WARMING_ROUNDS = 2 };

typedef struct {
    thread thread;
    scorer *scorer;
    const batch *request;
    double until;
    uint64_t scored;
    bool has_failed;
    error failure;
} runner;

static bool score_once(runner *r, error *err) {
    scoring ignored;
    if (!scorer_score(r->scorer, r->request, &ignored, err))
        return false;
    scorer_offer(r->scorer);
    return true;
}

static void *run(void *context) {
    runner *r = context;
    do {
        r->has_failed = !score_once(r, &r->failure);
        r->scored += r->request->count;
    } while (!r->has_failed && clock_seconds() < r->until);
    return NULL;
}

static bool prepare(runner *r, model *m, const batch *request, error *err) {
    r->request = request;
    r->scorer = scorer_create_urgent(m, err);
    bool ok = r->scorer != NULL;
    for (int round = 0; ok && round < WARMING_ROUNDS; round++)
        ok = score_once(r, err);
    return ok;
}

static bool race(runner *runners, unsigned count, double *rate, error *err) {
    double start = clock_seconds(), scored = 0;
    bool ok = true;
    for (runner *r = runners; ok && r < runners + count; r++) {
        r->until = start + TRIAL_SECONDS;
        ok = thread_start(&r->thread, "clickd-trial", run, r, err);
    }
    for (runner *r = runners; r < runners + count; r++) {
        thread_join(&r->thread);
        scored += (double)r->scored;
        if (r->has_failed)
            *err = r->failure;
        ok &= !r->has_failed;
    }
    *rate = scored / (clock_seconds() - start);
    return ok;
}

bool trial_measure(const specimen *s, const backend *device, precision_kind precision,
                   unsigned lanes, request_plan plan, double *rate, error *err) {
    assert(lanes > 0 && lanes <= MOST_TRIAL_LANES);
    runner runners[MOST_TRIAL_LANES] = {0};
    batch request = batch_empty(s->settings);
    model *m =
        request_make_up(s, plan, &request, err) ? specimen_open(s, device, precision, err) : NULL;
    bool ok = m != NULL;
    for (unsigned i = 0; ok && i < lanes; i++)
        ok = prepare(&runners[i], m, &request, err);
    ok = ok && race(runners, lanes, rate, err);
    for (unsigned i = 0; i < lanes; i++)
        scorer_destroy(runners[i].scorer);
    model_close(m);
    batch_free(&request);
    return ok;
}
