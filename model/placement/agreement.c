#include "model/placement/agreement.h"

#include "model/placement/requests.h"
#include "model/scoring/scorer.h"

#include <float.h>

enum { MOST_CANDIDATES = 130 };

static const request_plan plans[REQUEST_SERIES] = {
    {1, .series = 0},
    {7, .series = 1, .shares_context = true},
    {40, .series = 2},
    {MOST_CANDIDATES, .series = 3, .shares_context = true}};

/* Tolerances are of logits, so they mean the same at any click rate. Sums in another order differ
 * in proportion to their size. In 16 bits a card may also be off by several times as much as the
 * same rounding moves this model on the CPU, and a little more, since it rounds in more places. */
#define SHARE_OF_LARGEST_LOGIT 2e-4
#define TIMES_THE_ROUNDING 4.0
#define LEAST_FOR_16_BITS 0.01

#define DISAGREES "it does not score this model as the CPU does: "

/* Beyond this, a float score is too near 0 or 1 to tell its logit. */
#define LARGEST_TOLD_LOGIT 12.0

typedef struct {
    batch request;
    float scores[MOST_CANDIDATES]; /* the CPU's, in fp32 */
    uint32_t unknown_ids;
} expectation;

static double logit_of(float score) {
    return log(score / (1.0 - score));
}

static double score_of(double logit) {
    return 1.0 / (1.0 + exp(-logit));
}

bool scores_agree(float score, float expected, double tolerance) {
    if (isnan(score) || isnan(expected))
        return isnan(score) && !(expected > 0 && expected < 1);
    double slack = 2.0 * FLT_EPSILON * expected + FLT_MIN, logit = logit_of(expected);
    return score >= score_of(logit - tolerance) - slack &&
           score <= score_of(logit + tolerance) + slack;
}

static bool expect(scorer *exact, scorer *rounding, expectation *e, double *largest, double *moved,
                   error *err) {
    scoring plain, rounded;
    if (!scorer_score(exact, &e->request, &plain, err) ||
        !scorer_score(rounding, &e->request, &rounded, err))
        return false;
    memcpy(e->scores, plain.scores, e->request.count * sizeof(float));
    e->unknown_ids = scorer_absent_ids(exact).unknown;
    for (uint32_t i = 0; i < e->request.count; i++) {
        double logit = logit_of(plain.scores[i]), other = logit_of(rounded.scores[i]);
        if (isfinite(logit))
            *largest = fmax(*largest, fabs(logit));
        if (logit < LARGEST_TOLD_LOGIT && isfinite(logit - other))
            *moved = fmax(*moved, fabs(logit - other));
    }
    return true;
}

static bool expect_all(const specimen *s, const backend *cpu, precision_kind precision,
                       expectation *all, double *tolerance, error *err) {
    model *m = specimen_open(s, cpu, precision, err);
    scorer *exact = m ? scorer_create(m, 1, err) : NULL;
    scorer *rounding = exact ? scorer_create(m, 1, err) : NULL;
    double largest = 1, moved = 0;
    bool ok = rounding != NULL;
    if (ok)
        scorer_use_fp32(exact);
    for (size_t i = 0; ok && i < COUNT_OF(plans); i++)
        ok = request_make_up(s, plans[i], &all[i].request, err) &&
             expect(exact, rounding, &all[i], &largest, &moved, err);
    *tolerance = SHARE_OF_LARGEST_LOGIT * largest;
    if (precision != PRECISION_FP32)
        *tolerance += LEAST_FOR_16_BITS + TIMES_THE_ROUNDING * moved;
    scorer_destroy(rounding);
    scorer_destroy(exact);
    model_close(m);
    return ok;
}

static bool compare(scorer *s, const expectation *e, double tolerance, error *err) {
    scoring got;
    if (!scorer_score(s, &e->request, &got, err))
        return false;
    for (uint32_t i = 0; i < e->request.count; i++)
        if (!scores_agree(got.scores[i], e->scores[i], tolerance))
            return fail(err, ERROR_FAILED,
                        DISAGREES "a logit is %.6g, and should be within %.2g of %.6g",
                        logit_of(got.scores[i]), tolerance, logit_of(e->scores[i]));
    uint32_t unknown = scorer_absent_ids(s).unknown;
    scorer_offer(s);
    return unknown == e->unknown_ids ||
           fail(err, ERROR_FAILED, DISAGREES "%u ids have no row, where %u should", unknown,
                e->unknown_ids);
}

static bool compare_twice(scorer *s, const expectation *e, double tolerance, error *err) {
    static const char *const rows[] = {"not cached yet", "cached"};
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (!compare(s, e, tolerance, err))
            return fail_at(err, "in a request of %u, whose rows are %s", e->request.count, rows[i]);
    return true;
}

bool agreement_check(const specimen *s, const backend *card, const backend *cpu,
                     precision_kind precision, error *err) {
    expectation all[COUNT_OF(plans)];
    for (size_t i = 0; i < COUNT_OF(all); i++)
        all[i].request = batch_empty(s->settings);
    double tolerance;
    model *m = expect_all(s, cpu, precision, all, &tolerance, err)
                   ? specimen_open(s, card, precision, err)
                   : NULL;
    scorer *on_card = m ? scorer_create_urgent(m, err) : NULL;
    bool ok = on_card != NULL;
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        ok = ok && compare_twice(on_card, &all[i], tolerance, err);
        batch_free(&all[i].request);
    }
    scorer_destroy(on_card);
    model_close(m);
    return ok;
}
