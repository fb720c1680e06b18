/* The breaker's reading ahead in the journal, until a doubt is gone or proved. */
#include "daemon/learning/breaker_internal.h"

#include <math.h>

/* In nats. Chance alone passes a level of n about once in e^n runs of examples. */
#define DOUBT_IS_GONE 1.0
#define WORTH_READING_AHEAD 3.0
#define WORTH_WAITING 8.0
#define PROOF 40.0

enum {
    EXAMPLES_OF_A_LASTING_FAULT = 2000, /* fewer may be one user, or one small campaign */
    EXAMPLES_OF_ANY_FAULT = 128,        /* when no more come */
    ROWS_AT_ONCE = 64,
    PASSAGES_AT_ONCE = 1 << 14,
    READS_WITHIN_A_STEP = 8,
};

/* The cases that have fallen below `nats` are asked about no more. */
static void clear_cases(breaker *b, double nats) {
    inquiry *q = &b->inquiry;
    for (case_kind kind = 0; kind < CASE_COUNT; kind++)
        if (q->asks[kind] && q->doubt.cases[kind].nats < nats) {
            q->asks[kind] = false;
            b->cleared_until = q->read_from;
        }
}

void inquiry_weigh(breaker *b, const example_set *set, const float *scores) {
    inquiry *q = &b->inquiry;
    for (uint32_t row = 0; row < set->batch.count; row++) {
        const example_origin *o = &set->origins.items[row];
        evidence_weigh(&q->doubt, &b->limits, labelled_score_of(set, scores, row));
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
    for (size_t met = 0; b->read.batch.count < ROWS_AT_ONCE && met < PASSAGES_AT_ONCE; met++) {
        passage p;
        if (!walk_peek(&b->ahead, &p, err))
            return false;
        b->inquiry.at_end = p.kind == PASSAGE_END;
        if (b->inquiry.at_end)
            break;
        uint32_t rows = p.kind == PASSAGE_EXAMPLES
                            ? (uint32_t)size_min(p.rows, ROWS_AT_ONCE - b->read.batch.count)
                            : p.rows;
        if (p.kind == PASSAGE_EXAMPLES &&
            !example_reader_take(b->reader, &p, rows, &b->read, &fits, err) &&
            err->kind != ERROR_INVALID)
            return false;
        walk_pass(&b->ahead, &p, rows);
    }
    return true;
}

static bool score_read(breaker *b, error *err) {
    scoring now;
    b->scorer = b->scorer ? b->scorer : scorer_create(b->model, 1, err);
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
void inquiry_begin(breaker *b, journal_position after) {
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

bool inquiry_is_due(breaker *b, journal_position after) {
    inquiry *q = &b->inquiry;
    bool any = q->suspect;
    for (case_kind kind = 0; kind < CASE_COUNT; kind++) {
        q->asks[kind] =
            q->doubt.cases[kind].nats >= WORTH_READING_AHEAD && after.examples > b->cleared_until;
        any |= q->asks[kind];
    }
    return any;
}
