#include "daemon/rollout/gate.h"

#include "daemon/journal/search.h"

#include <float.h>
#include <inttypes.h>

enum { LEAST_EXAMPLES = 1000, MOST_EXAMPLES = 10000, EXAMPLES_AT_ONCE = 256, SIDES = 2 };

/* A difference must be this many standard errors, or a quiet hour could refuse a sound model. */
#define BEYOND_CHANCE 3.0

#define PLAUSIBLE_CALIBRATION 2.0

typedef struct {
    example_reader *reader;
    scorer *scorer;
    live_examples remembered;
    example_set read;
    scored_example *scored;
    double losses[EXAMPLES_AT_ONCE]; /* of what was read last */
} side;

typedef struct {
    side sides[SIDES]; /* serving, candidate */
    size_t count, clicks;
    size_t unreadable;                 /* to the candidate alone */
    double weight, excess, squares[3]; /* of w, w d; and w w, w w d, w w d d: d is excess loss */
} trial;

static bool open_side(side *s, journal *j, version *v, error *err) {
    s->read.batch = batch_empty(v->model->settings);
    s->reader = example_reader_create(v->model->settings, j, err);
    s->scorer = s->reader ? scorer_create_for_checks(v->model, err) : NULL;
    s->scored = s->scorer ? memory_zeroed(MOST_EXAMPLES, sizeof *s->scored, err) : NULL;
    return s->scored && live_copy_recent(learning_live(v->learning), &s->remembered, err);
}

static void close_side(side *s) {
    example_reader_destroy(s->reader);
    scorer_destroy(s->scorer);
    free(s->remembered.items);
    example_set_free(&s->read);
    free(s->scored);
}

/* An example that overflows a model gets the worst score there is. */
static bool score_side(side *s, size_t first, error *err) {
    const batch *b = &s->read.batch;
    scoring now;
    if (!scorer_score(s->scorer, b, &now, err))
        return false;
    for (uint32_t at = 0; at < b->count; at++) {
        const live_example *before = live_find(&s->remembered, s->read.origins.items[at].place);
        bool clicked = b->labels.items[at] > 0;
        float worst = clicked ? 0.0f : 1.0f;
        float score = before ? before->score : isnan(now.scores[at]) ? worst : now.scores[at];
        s->scored[first + at] = scored_example_from(score, clicked, b->weights.items[at]);
        s->losses[at] = -log((double)fmaxf(clicked ? score : 1 - score, FLT_EPSILON));
    }
    return true;
}

static bool score_read(trial *t, error *err) {
    batch *b = &t->sides[0].read.batch;
    if (b->count == 0)
        return true;
    if (!score_side(&t->sides[0], t->count, err) || !score_side(&t->sides[1], t->count, err))
        return false;
    for (uint32_t at = 0; at < b->count; at++) {
        double w = b->weights.items[at], d = t->sides[1].losses[at] - t->sides[0].losses[at];
        t->clicks += b->labels.items[at] > 0;
        t->weight += w;
        t->excess += w * d;
        for (int power = 0; power < 3; power++)
            t->squares[power] += w * w * pow(d, power);
    }
    t->count += b->count;
    b->count = t->sides[1].read.batch.count = 0;
    return true;
}

/* Only what both models can read counts. */
static bool read_both(trial *t, const passage *p, uint32_t taken, error *err) {
    uint32_t before = t->sides[0].read.batch.count;
    bool fits = true;
    for (int i = 0; fits && i < SIDES; i++) {
        if (example_reader_take(t->sides[i].reader, p, taken, &t->sides[i].read, &fits, err)) {
            t->unreadable += i > 0 && !fits ? taken : 0;
            continue;
        }
        if (err->kind != ERROR_NOT_FOUND && err->kind != ERROR_INVALID)
            return false;
        fits = false;
    }
    if (!fits)
        t->sides[0].read.batch.count = before;
    return t->sides[0].read.batch.count < EXAMPLES_AT_ONCE || score_read(t, err);
}

/* Counts the examples up to `end`. With a trial, it reads all but the first `passed` too. */
static bool go_through(journal *j, journal_position from, journal_position end, uint64_t passed,
                       trial *t, uint64_t *count, error *err) {
    walk w = walk_from(
        j, from,
        (walk_bounds){end.record + (end.offset > 0), end.examples, .passes_trimmed = true});
    passage p = {.kind = PASSAGE_NOTHING};
    bool new_marks, ok = walk_look(&w, &new_marks, err);
    for (*count = 0; ok && p.kind != PASSAGE_END && (ok = walk_peek(&w, &p, err));) {
        uint32_t taken = p.rows;
        if (p.kind == PASSAGE_EXAMPLES) {
            bool reads = t && *count >= passed;
            if (t)
                taken = (uint32_t)size_min(taken,
                                           reads ? EXAMPLES_AT_ONCE - t->sides[0].read.batch.count
                                                 : passed - *count);
            ok = !reads || read_both(t, &p, taken, err);
            *count += taken;
        }
        walk_pass(&w, &p, taken);
    }
    walk_free(&w);
    return ok && (!t || score_read(t, err));
}

/* Skipped spans do not count, so it may have to look further back than it first thought. */
static bool find_start(journal *j, journal_position end, uint64_t wanted, journal_position *from,
                       uint64_t *count, error *err) {
    *from = end;
    *count = 0;
    for (uint64_t labels = wanted, last = NO_RECORD; *count < wanted && from->record != last;
         labels *= 4) {
        last = from->record;
        if (!journal_step_back(j, from, labels, err) ||
            !go_through(j, *from, end, 0, NULL, count, err))
            return false;
    }
    return true;
}

static gate_result conclude(trial *t, double tolerance) {
    gate_result r = {.applies = t->count >= LEAST_EXAMPLES && t->clicks > 0 && t->clicks < t->count,
                     .serving = quality_measure(t->sides[0].scored, t->count),
                     .candidate = quality_measure(t->sides[1].scored, t->count)};
    double mean = t->excess / t->weight;
    double variance = t->squares[2] - 2 * mean * t->squares[1] + mean * mean * t->squares[0];
    r.refuses = r.applies && mean > tolerance * r.serving.logloss &&
                t->excess > BEYOND_CHANCE * sqrt(fmax(variance, 0));
    r.reads_nothing = t->count == 0 && t->unreadable >= LEAST_EXAMPLES;
    r.refuses |= r.reads_nothing;
    return r;
}

static bool judge_up_to(journal *j, journal_position end, version *old, version *next,
                        double tolerance, gate_result *result, error *err) {
    journal_position from;
    uint64_t count, wanted = size_min(MOST_EXAMPLES, live_capacity(learning_live(old->learning)));
    *result = (gate_result){0};
    if (!find_start(j, end, wanted, &from, &count, err))
        return false;
    if (count < LEAST_EXAMPLES) {
        result->serving.examples = count;
        return true;
    }
    trial t = {0};
    bool ok = open_side(&t.sides[0], j, old, err) && open_side(&t.sides[1], j, next, err) &&
              go_through(j, from, end, count - size_min(count, wanted), &t, &count, err);
    if (ok)
        *result = conclude(&t, tolerance);
    close_side(&t.sides[0]);
    close_side(&t.sides[1]);
    return ok;
}

static bool is_plausible(const gate_result *r) {
    return r->applies && r->serving.calibration < PLAUSIBLE_CALIBRATION &&
           r->serving.calibration > 1 / PLAUSIBLE_CALIBRATION;
}

/* What the breaker holds back is no measure of anything. A backlog that it has not seen, as in a
 * pause, counts only if its clicks are about as many as the serving version expects. */
bool gate_judge(journal *j, version *old, version *next, double tolerance, gate_result *result,
                error *err) {
    learning_status status = learning_report(old->learning);
    journal_position learned = status.learned.position, end = journal_end_of(journal_summarize(j));
    if (status.in_doubt || status.breaker.trip.tripped)
        end = learned;
    if (!judge_up_to(j, end, old, next, tolerance, result, err))
        return false;
    if (is_plausible(result) || end.examples == learned.examples)
        return true;
    gate_result earlier;
    if (!judge_up_to(j, learned, old, next, tolerance, &earlier, err))
        return false;
    if (earlier.applies)
        *result = earlier;
    return true;
}

void gate_explain_refusal(const gate_result *r, error *err) {
    const quality *a = &r->candidate, *b = &r->serving;
    if (r->reads_nothing) {
        error_set(err, ERROR_PRECONDITION,
                  "the quality gate refuses it, since it can read none of the latest examples. Are "
                  "its features this traffic's? --force loads it all the same");
        return;
    }
    error_set(err, ERROR_PRECONDITION,
              "the quality gate refuses it. On the last %" PRIu64 " examples it has logloss %.4f, "
              "AUC %.4f and calibration %.3f, and the serving version has logloss %.4f, AUC %.4f "
              "and calibration %.3f. If it is only out of date, --catch-up or --since may help; "
              "--force loads it all the same",
              a->examples, a->logloss, a->auc, a->calibration, b->logloss, b->auc, b->calibration);
}

json_t *gate_to_json(const gate_result *r) {
    json_t *report = json_pack("{ss sI}", "verdict",
                               r->refuses   ? "overridden"
                               : r->applies ? "passed"
                                            : "too few examples",
                               "examples", (json_int_t)r->serving.examples);
    if (!r->applies)
        return report;
    return json_joined(report, json_pack("{so so}", "serving", quality_to_brief_json(r->serving),
                                         "candidate", quality_to_brief_json(r->candidate)));
}
