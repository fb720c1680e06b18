#include "daemon/learning/evidence.h"

#include <math.h>
#include <string.h>

enum {
    EXAMPLES_IN_A_TRIAL = 500,
    CLICKS_IN_A_TRIAL = 50,
    TRIALS_TO_BE_LIKELY = 2,
    TRIALS_TO_BE_PROVEN = 5,
    CLICKS_TO_KNOW_THE_USUAL = 100,
};

#define USUAL_SPAN_MS (6 * 3600e3)
#define WEIGHTS_KEPT 0.999

/* Rare clicks that are off by (k - 1) / ln k leave a test of the factor k undecided. */
static void find_odds(double limit, double odds[2]) {
    odds[0] = 0;
    odds[1] = limit * limit * limit;
    for (int round = 0; round < 1000; round++) {
        odds[0] = exp(limit * (odds[0] - 1));
        odds[1] = 1 + limit * log(odds[1]);
    }
}

evidence_limits evidence_limits_of(double limit) {
    evidence_limits limits = {.limit = limit};
    find_odds(limit, limits.narrow);
    find_odds(limit * limit, limits.wide);
    return limits;
}

/* How many examples `x` counts for. One of weight 10 among others of weight 10 counts for one. */
static double worth_of(evidence *e, labelled_score x) {
    double miss = (double)x.clicked - x.score, part = x.weight * (miss * miss + 1e-9);
    e->weights = WEIGHTS_KEPT * e->weights + part;
    e->squared_weights = WEIGHTS_KEPT * e->squared_weights + x.weight * part;
    return x.weight * e->weights / e->squared_weights;
}

static void add_to_case(evidence_case *c, double odds, double rate, labelled_score x,
                        double worth) {
    c->nats += worth * ((x.clicked ? log(odds) : 0) - log(1 - rate + rate * odds));
    c->examples++;
    c->weight += x.weight;
    c->expected_clicks += x.weight * rate;
    c->clicks += x.clicked ? x.weight : 0;
    if (c->nats <= 0)
        *c = (evidence_case){0};
}

static bool knows_the_usual(const evidence *e) {
    return e->usual.click_examples >= CLICKS_TO_KNOW_THE_USUAL;
}

void evidence_weigh(evidence *e, const evidence_limits *limits, labelled_score x) {
    if (!(x.weight > 0) || isinf(x.weight) || isnan(x.score))
        return;
    double worth = worth_of(e, x);
    const double *odds = e->standing == SCORES_PROVEN ? limits->narrow : limits->wide;
    for (int side = 0; side < 2; side++) {
        if (e->standing != SCORES_UNTRIED)
            add_to_case(&e->cases[FEWER_THAN_SCORED + side], odds[side], x.score, x, worth);
        if (knows_the_usual(e))
            add_to_case(&e->cases[FEWER_THAN_USUAL + side], limits->wide[side],
                        e->usual.clicks / e->usual.weight, x, worth);
        else
            e->cases[FEWER_THAN_USUAL + side] = (evidence_case){0};
    }
}

static void judge_trial(evidence *e, const evidence_limits *limits) {
    bool calibrated =
        fabs(log(e->trial.expected_clicks / e->trial.clicks)) < log(limits->limit) / 2;
    e->good_trials = calibrated ? e->good_trials + 1 : 0;
    if (e->good_trials >= TRIALS_TO_BE_PROVEN)
        e->standing = SCORES_PROVEN;
    else if (e->good_trials >= TRIALS_TO_BE_LIKELY)
        e->standing = SCORES_LIKELY;
    memset(&e->trial, 0, sizeof e->trial);
}

static void add_to_usual(evidence *e, labelled_score x, uint64_t time) {
    if (time > e->usual.time) {
        double kept = exp(-(double)(time - e->usual.time) / USUAL_SPAN_MS);
        e->usual.click_examples *= kept;
        e->usual.clicks *= kept;
        e->usual.weight *= kept;
    }
    e->usual.time = time;
    e->usual.click_examples += x.clicked;
    e->usual.clicks += x.clicked ? x.weight : 0;
    e->usual.weight += x.weight;
}

void evidence_accept(evidence *e, const evidence_limits *limits, labelled_score x, uint64_t time) {
    if (!(x.weight > 0))
        return;
    add_to_usual(e, x, time);
    if (e->standing == SCORES_PROVEN)
        return;
    e->trial.examples++;
    e->trial.click_examples += x.clicked;
    e->trial.expected_clicks += x.weight * x.score;
    e->trial.clicks += x.clicked ? x.weight : 0;
    if (e->trial.examples >= EXAMPLES_IN_A_TRIAL && e->trial.click_examples >= CLICKS_IN_A_TRIAL)
        judge_trial(e, limits);
}

double evidence_nats(const evidence *e) {
    double most = e->cases[0].nats;
    for (case_kind kind = 1; kind < CASE_COUNT; kind++)
        most = e->cases[kind].nats > most ? e->cases[kind].nats : most;
    return most;
}

void evidence_drop_cases(evidence *e) {
    memset(e->cases, 0, sizeof e->cases);
}
