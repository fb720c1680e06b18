#include "daemon/learning/breaker.h"

#include "base/time_text.h"
#include "model/scoring/scorer.h"

/* Levels of evidence. Chance alone passes n nats about once in e^n runs of examples. */
#define DOUBT_IS_GONE 1.0
#define WORTH_READING_AHEAD 3.0
#define WORTH_WAITING 8.0
#define PROOF 40.0

enum {
    EXAMPLES_OF_A_TRAINED_MODEL = 3000,
    EXAMPLES_OF_A_LASTING_FAULT = 2000, /* fewer may be one user, or one small campaign */
    EXAMPLES_OF_ANY_FAULT = 128,        /* when no more come */
    EXAMPLES_AT_ONCE = 64,
    PASSAGES_AT_ONCE = 1 << 14,
    READS_WITHIN_A_STEP = 32,
};

/* An inquiry: the reading ahead about one doubt. */
typedef struct {
    bool is_open, at_end;
    evidence doubt;
    bool asks[CASE_COUNT];   /* the cases that raised the doubt, and are not yet cleared */
    bool awaits_labels;      /* some of what it has read was suspect */
    bool breaks_new_ground;  /* false within a suspect span that an inquiry has read through */
    bool suspect;            /* the last example was suspect */
    uint64_t read_from;      /* the examples before those that it is weighing */
    uint64_t began, reached; /* the times of its first and last examples */
} inquiry;

struct breaker {
    const feedback_settings *settings;
    evidence_limits limits;
    breaker_memory memory;
    evidence after_step;                /* with the batch that was last asked about */
    uint64_t read_until, cleared_until; /* how far inquiries have read, and answered their doubts */

    inquiry inquiry;
    model *model;
    scorer *scorer; /* made at the first doubt */
    example_reader *reader;
    walk ahead;
    example_set read;
};

breaker_memory breaker_first_memory(const model *m) {
    bool trained = m->opened_at.step * m->settings->train.batch_size >= EXAMPLES_OF_A_TRAINED_MODEL;
    return (breaker_memory){.evidence.standing = trained ? SCORES_LIKELY : SCORES_UNTRIED};
}

breaker *breaker_create(model *m, journal *j, const feedback_settings *settings, error *err) {
    breaker *b = memory_zeroed(1, sizeof *b, err);
    if (!b)
        return NULL;
    *b = (breaker){.settings = settings,
                   .limits = evidence_limits_of(settings->breaker.limit),
                   .memory = breaker_first_memory(m),
                   .model = m,
                   .reader = example_reader_create(m->settings, j, err),
                   .ahead = walk_from(j, (journal_position){0}, WHOLE_JOURNAL),
                   .read.batch = batch_empty(m->settings)};
    if (b->reader)
        return b;
    breaker_destroy(b);
    return NULL;
}

void breaker_destroy(breaker *b) {
    if (!b)
        return;
    scorer_destroy(b->scorer);
    example_reader_destroy(b->reader);
    walk_free(&b->ahead);
    example_set_free(&b->read);
    free(b);
}

const breaker_memory *breaker_recall(const breaker *b) {
    return &b->memory;
}

void breaker_set_memory(breaker *b, breaker_memory memory) {
    b->memory = memory;
    b->inquiry.is_open = false;
    b->read_until = b->cleared_until = 0;
    if (!b->settings->breaker.enabled)
        b->memory.trip = (breaker_trip){0};
}

breaker_state breaker_state_of(const breaker *b) {
    if (!b->inquiry.is_open)
        return b->memory.trip.tripped ? BREAKER_TRIPPED : BREAKER_CLOSED;
    return b->inquiry.at_end && !walk_has_more(&b->ahead) ? BREAKER_WAITING : BREAKER_READING;
}

static labelled_score labelled_score_of(const example_set *set, const float *scores, uint32_t i) {
    assert(i < set->batch.count);
    return (labelled_score){scores[i], set->batch.weights.items[i], set->batch.labels.items[i] > 0};
}

/* The cases that have fallen below `nats` are asked about no more. */
static void clear_cases(breaker *b, double nats) {
    inquiry *q = &b->inquiry;
    for (case_kind kind = 0; kind < CASE_COUNT; kind++)
        if (q->asks[kind] && q->doubt.cases[kind].nats < nats) {
            q->asks[kind] = false;
            b->cleared_until = q->read_from;
        }
}

static void inquiry_weigh(breaker *b, const example_set *set, const float *scores) {
    inquiry *q = &b->inquiry;
    for (uint32_t i = 0; i < set->batch.count; i++) {
        const example_origin *o = &set->origins.items[i];
        evidence_weigh(&q->doubt, &b->limits, labelled_score_of(set, scores, i));
        clear_cases(b, DOUBT_IS_GONE);
        q->awaits_labels |= o->suspect;
        q->suspect = o->suspect && q->breaks_new_ground;
        q->reached = o->time;
    }
}

static bool gather(breaker *b, error *err) {
    bool new_marks, fits;
    if (!walk_look(&b->ahead, &new_marks, err))
        return false;
    b->inquiry.at_end = false;
    for (size_t met = 0; b->read.batch.count < EXAMPLES_AT_ONCE && met < PASSAGES_AT_ONCE; met++) {
        passage p;
        if (!walk_peek(&b->ahead, &p, err))
            return false;
        b->inquiry.at_end = p.kind == PASSAGE_END;
        if (b->inquiry.at_end)
            break;
        uint32_t count = p.kind == PASSAGE_EXAMPLES
                             ? (uint32_t)size_min(p.rows, EXAMPLES_AT_ONCE - b->read.batch.count)
                             : p.rows;
        if (p.kind == PASSAGE_EXAMPLES &&
            !example_reader_take(b->reader, &p, count, &b->read, &fits, err) &&
            err->kind != ERROR_INVALID)
            return false;
        walk_pass(&b->ahead, &p, count);
    }
    return true;
}

static bool score_read(breaker *b, error *err) {
    scoring now;
    b->scorer = b->scorer ? b->scorer : scorer_create_for_checks(b->model, err);
    if (!b->scorer || !scorer_score(b->scorer, &b->read.batch, &now, err))
        return false;
    inquiry_weigh(b, &b->read, now.scores);
    b->read.batch.count = 0;
    return true;
}

static bool trip_if_proved(breaker *b, double least_examples) {
    for (case_kind kind = 0; kind < CASE_COUNT; kind++) {
        evidence_case proof = b->inquiry.doubt.cases[kind];
        if (proof.nats < PROOF || proof.examples < least_examples)
            continue;
        b->memory.trip = (breaker_trip){true, kind, proof, b->inquiry.began};
        b->memory.trips++;
        return true;
    }
    return false;
}

/* Within two join windows, labels have told what scarce or abundant clicks meant. */
static bool must_go_on(const breaker *b, breaker_prospect prospect) {
    const inquiry *q = &b->inquiry;
    bool labels_will_come =
        q->awaits_labels && journal_summarize(b->ahead.journal).open_from != NO_RECORD;
    bool overdue = q->reached > q->began + 2 * b->settings->join_window;
    double nats = evidence_nats(&q->doubt);
    if (!q->at_end)
        return nats >= DOUBT_IS_GONE || (q->suspect && !overdue);
    if (labels_will_come && prospect != PROSPECT_NOTHING)
        return nats >= WORTH_WAITING || (q->suspect && !overdue);
    return nats >= WORTH_WAITING && prospect == PROSPECT_FEEDBACK;
}

bool breaker_inquire(breaker *b, breaker_prospect prospect, bool *read_more, error *err) {
    assert(b->inquiry.is_open);
    if (!gather(b, err))
        return false;
    *read_more = b->read.batch.count > 0;
    if (*read_more && !score_read(b, err))
        return false;
    b->inquiry.read_from = b->ahead.at.examples;
    bool tripped = trip_if_proved(b, EXAMPLES_OF_A_LASTING_FAULT);
    b->inquiry.is_open = !tripped && must_go_on(b, *read_more ? PROSPECT_FEEDBACK : prospect);
    if (!b->inquiry.is_open && !tripped && !trip_if_proved(b, EXAMPLES_OF_ANY_FAULT)) {
        b->read_until = b->inquiry.breaks_new_ground ? b->ahead.at.examples : b->read_until;
        clear_cases(b, INFINITY);
    }
    return true;
}

/* Most doubts are gone within a few batches, and then the step need not be computed again. A
 * failure leaves the doubt open, for breaker_inquire's caller to hear of. */
static void inquiry_begin(breaker *b, journal_position after) {
    error met_again;
    bool read_more;
    b->inquiry.is_open = true;
    b->inquiry.read_from = after.examples;
    b->read.batch.count = 0;
    walk_seek(&b->ahead, after);
    for (int i = 0; i < READS_WITHIN_A_STEP && breaker_state_of(b) == BREAKER_READING; i++)
        if (!breaker_inquire(b, PROSPECT_FEEDBACK, &read_more, &met_again))
            break;
}

/* Whether what was weighed raises a doubt. It notes which cases do. */
static bool inquiry_is_due(breaker *b, journal_position after) {
    inquiry *q = &b->inquiry;
    bool any = q->suspect;
    for (case_kind kind = 0; kind < CASE_COUNT; kind++) {
        q->asks[kind] =
            q->doubt.cases[kind].nats >= WORTH_READING_AHEAD && after.examples > b->cleared_until;
        any |= q->asks[kind];
    }
    return any;
}

bool breaker_objects(breaker *b, const example_set *examples, const float *scores,
                     journal_position after) {
    assert(examples->batch.count > 0 && breaker_state_of(b) == BREAKER_CLOSED);
    inquiry *q = &b->inquiry;
    *q = (inquiry){.doubt = b->memory.evidence,
                   .breaks_new_ground = after.examples > b->read_until,
                   .began = examples->origins.items->time};
    if (!b->settings->breaker.enabled)
        return false;
    inquiry_weigh(b, examples, scores);
    b->after_step = q->doubt;
    if (after.examples - examples->batch.count < b->memory.accepted_until)
        evidence_drop_cases(&b->after_step);
    else if (inquiry_is_due(b, after))
        inquiry_begin(b, after);
    return breaker_state_of(b) != BREAKER_CLOSED;
}

void breaker_note_step(breaker *b, const example_set *examples, const float *scores) {
    if (!b->settings->breaker.enabled)
        return;
    b->memory.evidence = b->after_step;
    for (uint32_t i = 0; i < examples->batch.count; i++)
        evidence_accept(&b->memory.evidence, &b->limits, labelled_score_of(examples, scores, i),
                        examples->origins.items[i].time);
}

void breaker_describe_trip(const breaker_trip *trip, error *out) {
    const evidence_case *c = &trip->proof;
    bool fewer = trip->kind == FEWER_THAN_SCORED || trip->kind == FEWER_THAN_USUAL;
    double seen = c->clicks * (c->weight - c->expected_clicks);
    double expected = c->expected_clicks * (c->weight - c->clicks);
    bool far = fewer ? 5 * seen < expected : seen > 5 * expected; /* of the odds */
    error_set(out, ERROR_FAILED,
              "the circuit breaker has halted learning, since %s: %.0f examples had %.0f clicks, "
              "where %s %.0f. Feedback from %s on waits in the journal. If it is wrong, mend its "
              "source and run `clickd resume --skip`; if it is right, `clickd resume` learns it",
              !far    ? "calibration has drifted"
              : fewer ? "clicks have stalled"
                      : "clicks flood in",
              c->examples, c->clicks,
              trip->kind < FEWER_THAN_USUAL ? "the scores predicted" : "the usual rate would give",
              c->expected_clicks, time_format(trip->time).text);
}
