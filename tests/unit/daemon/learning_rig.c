#include "tests/unit/daemon/learning_rig.h"

#include "base/files.h"
#include "base/random.h"
#include "daemon/journal/event.h"
#include "model/features/encoder.h"

#include <math.h>

enum { CACHE_BYTES = 64 << 20 };

static error err;

static bool objects(void *context, const example_set *examples, const float *scores,
                    journal_position after) {
    rig *r = context;
    return breaker_objects(r->breaker, examples, scores, after);
}

static void note_step(void *context, const example_set *examples, const step_result *result) {
    rig *r = context;
    assert_true(result->is_finite);
    breaker_note_step(r->breaker, examples, result->scores);
}

#define NETWORK "model: {type: deepfm, dim: 4, hidden: [8]}\ntrain: {batch_size: 64}"

void rig_open(rig *r, const char *folder, sender how) {
    const char *settings =
        how.prices_are_raw ? AUDIENCE_FEATURES("none") NETWORK : AUDIENCE_FEATURES("auto") NETWORK;
    path_buffer path;
    *r = (rig){.sender = how, .now = DAY, .model = new_model(settings, NULL, CACHE_BYTES)};
    assert_ok(config_bind(NULL, feedback_settings_fields, &r->settings, &r->memory, &err) &&
              path_format(&path, &err, "%s/journal.mdb", folder));
    path_remove(path.text);
    r->journal = journal_open(path.text, JOURNAL_CREATE, &err);
    assert_ok(r->journal);
    r->join = join_open(r->journal, &r->settings, &err);
    r->breaker = breaker_create(r->model, r->journal, &r->settings, &err);
    r->learner =
        learner_create(r->model, r->journal, 1, (learner_listener){objects, note_step, r}, &err);
    assert_ok(r->join && r->breaker && r->learner);
    learner_start_at(r->learner, journal_end_of(journal_summarize(r->journal)));
}

void rig_close(rig *r) {
    learner_destroy(r->learner);
    breaker_destroy(r->breaker);
    model_close(r->model);
    join_close(r->join);
    journal_close(r->journal);
    free(r->coming.items);
    free(r->outbox.items);
    arena_free(&r->memory);
}

static void post(rig *r, journal_record record) {
    record.negative_sample_rate = r->settings.negative_sample_rate;
    assert_ok(array_reserve(&r->outbox, r->outbox.count + 1, &err));
    r->outbox.items[r->outbox.count++] = record;
}

static void plan_click(rig *r, uint64_t id) {
    double chance = hash_uniform(id, 0);
    double windows = 0.95 * (r->sender.delays_are_even ? chance : fmin(-log1p(-chance) / 8, 1));
    assert_ok(array_reserve(&r->coming, r->coming.count + 1, &err));
    r->coming.items[r->coming.count++] =
        (coming_click){r->now + (uint64_t)(windows * (double)r->settings.join_window), id};
}

/* Joined labels replace the payload's labels, so one payload serves both ways. */
static void offer(rig *r, showing *s) {
    span payload = showing_pack(s, &r->memory);
    uint32_t count = s->count;
    if (r->sender.way == LABELLED) {
        post(r, (journal_record){RECORD_PROTOBUF, count, .payload = payload});
        return;
    }
    uint64_t *ids = arena_allocate(&r->memory, count, sizeof *ids, &err);
    assert_ok(ids);
    for (uint32_t i = 0; i < count; i++) {
        ids[i] = hash_mix(++r->impressions);
        if (s->labels[i] > 0)
            plan_click(r, ids[i]);
    }
    post(r, (journal_record){RECORD_PROTOBUF, .payload = payload,
                             .ids = {.impressions = count, .hashes = ids}});
}

static void post_due_clicks(rig *r) {
    uint64_t *ids = arena_allocate(&r->memory, r->coming.count + 1, sizeof *ids, &err);
    uint32_t due = 0;
    assert_ok(ids);
    for (size_t i = 0; i < r->coming.count; i++) {
        coming_click click = r->coming.items[i];
        if (click.due <= r->now)
            ids[due++] = click.id;
        else
            r->coming.items[i - due] = click;
    }
    r->coming.count -= due;
    if (due > 0 && !r->sender.clicks_are_lost)
        post(r, (journal_record){RECORD_PROTOBUF, .payload = span_of(""),
                                 .ids = {.clicks = due, .hashes = ids}});
}

static void send_outbox(rig *r) {
    journal_batch message = {.records = r->outbox.items, .count = r->outbox.count};
    journal_limits limits = {r->settings.journal_size, r->settings.journal_age, 0, r->now};
    journal_change c;
    bool ok = journal_begin(r->journal, &c, &err) && journal_trim(&c, limits, &err) &&
              journal_add_batch(&c, &message, &err) &&
              join_advance(r->join, &c, &message, (join_times){r->now, .watermark = r->now}, &err);
    assert_ok(journal_finish(&c, ok, &err));
    join_conclude(r->join, true);
    r->outbox.count = 0;
    arena_reset(&r->memory);
}

/* As the learner's thread does. False once there is only waiting to do. */
static bool advance(rig *r) {
    breaker_state state = breaker_state_of(r->breaker);
    bool impatient = r->now >= r->patient_until, read_more = true;
    if (state == BREAKER_TRIPPED || (state == BREAKER_WAITING && !impatient) ||
        (state == BREAKER_CLOSED && !learner_has_work(r->learner)))
        return false;
    assert_ok(state == BREAKER_CLOSED
                  ? learner_advance(r->learner, &err)
                  : breaker_inquire(r->breaker, impatient ? PROSPECT_LABELS : PROSPECT_FEEDBACK,
                                    &read_more, &err));
    if (read_more || impatient)
        r->patient_until = r->now + r->settings.breaker.patience;
    if (trainer_needs_commit(learner_trainer(r->learner)))
        assert_ok(trainer_commit(learner_trainer(r->learner), &err));
    return true;
}

static void learn_all(rig *r) {
    while (advance(r))
        if (breaker_state_of(r->breaker) == BREAKER_CLOSED)
            r->held_since = 0;
}

/* Lets the time between two messages pass, sends one, and learns all that may be learned. */
static void tick(rig *r) {
    r->now += r->sender.every;
    if (r->held_since > 0)
        r->longest_hold = size_max(r->longest_hold, r->now - r->held_since);
    learn_all(r);
    post_due_clicks(r);
    if (r->settings.flush_after > 0 && learner_waiting_examples(r->learner) > 0 &&
        r->held_since == 0)
        post(r, (journal_record){.kind = RECORD_FLUSH});
    send_outbox(r);
    learn_all(r);
    if (breaker_state_of(r->breaker) == BREAKER_WAITING && r->held_since == 0)
        r->held_since = r->now;
}

void rig_run(rig *r, audience *a, uint64_t duration) {
    for (uint64_t end = r->now + duration; r->now < end && !rig_has_tripped(r); tick(r)) {
        r->shows_owed += audience_per_second(a, r->now) * (double)r->sender.every / SECOND;
        while (r->shows_owed >= 1) {
            showing s;
            uint32_t count = (uint32_t)fmin(r->shows_owed, MOST_SHOWN);
            r->shows_owed -= count;
            audience_show(a, r->now, count, r->settings.negative_sample_rate, &s);
            if (s.count > 0)
                offer(r, &s);
        }
    }
}

score_and_rate rig_mean_score(rig *r, const audience *a) {
    audience same = *a;
    showing s;
    feedback_event event;
    arena memory = event_arena();
    same.seed = same.shown = 0;
    audience_show(&same, r->now, MOST_SHOWN, 1, &s);
    batch b = batch_empty(r->model->settings);
    encoder *e = encoder_create(r->model->settings, (feature_observer){0}, &err);
    assert_ok(e &&
              event_decode(RECORD_PROTOBUF, showing_pack(&s, &memory), &memory, &event, &err) &&
              encoder_append(e, &event.examples, &b, &err));
    scorer *own = new_scorer(r->model);
    const float *scores = score(own, &b).scores;
    score_and_rate mean = {0};
    for (uint32_t i = 0; i < MOST_SHOWN; i++) {
        mean.score += scores[i] / MOST_SHOWN;
        mean.true_rate += s.true_rates[i] / MOST_SHOWN;
    }
    scorer_destroy(own);
    encoder_destroy(e);
    batch_free(&b);
    arena_free(&memory);
    return mean;
}
