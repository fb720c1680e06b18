#include "daemon/learning/breaker_internal.h"

#include "base/time_text.h"

enum { EXAMPLES_OF_A_TRAINED_MODEL = 3000 };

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

bool breaker_objects(breaker *b, const example_set *examples, const float *scores,
                     journal_position after) {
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
    for (uint32_t row = 0; row < examples->batch.count; row++)
        evidence_accept(&b->memory.evidence, &b->limits, labelled_score_of(examples, scores, row),
                        examples->origins.items[row].time);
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
