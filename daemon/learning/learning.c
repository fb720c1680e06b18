/* The learner's thread. */
#include "daemon/learning/learning_internal.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/stop_signal.h"
#include "base/threads/priority.h"

#include <inttypes.h>

enum { SKIPS_THAT_ARE_A_PROBLEM = 3 };

#define HALTED_ADVICE                                                                              \
    ". Learning has stopped, and feedback waits in the journal: `clickd resume` tries again, and " \
    "with --skip goes on without it. If the scores have gone bad too, `clickd load` a sound "      \
    "checkpoint with lower rates by --set, which drops that feedback"
#define NEVER 1e9

static bool objects(void *context, const example_set *examples, const float *scores,
                    journal_position after) {
    learning *l = context;
    return !l->catching_up && breaker_objects(l->breaker, examples, scores, after);
}

static void note_applied(learning *l, const example_set *examples, const float *scores) {
    live_note_step(l->live, examples, scores);
    if (l->catching_up)
        return;
    breaker_note_step(l->breaker, examples, scores);
    live_note_delay(l->live,
                    ((double)clock_wall_ms() - (double)examples->origins.items->time) / 1e3);
}

static void note_step(void *context, const example_set *examples, const step_result *result) {
    learning *l = context;
    uint64_t skipped = trainer_progress(learner_trainer(l->learner))->counts.steps_skipped;
    if (!result->is_finite && (skipped & (skipped - 1)) == 0)
        log_warning("dropped a step whose results were not finite (%" PRIu64 " so far)", skipped);
    if (result->is_finite)
        note_applied(l, examples, result->scores);
    monitor_enter(&l->lock);
    l->flush_at = INFINITY;
    unsigned in_a_row = l->skipped_in_a_row = result->is_finite ? 0 : l->skipped_in_a_row + 1;
    monitor_leave(&l->lock);
    if (in_a_row == SKIPS_THAT_ARE_DIVERGENCE && !l->catching_up)
        log_warning("%u steps in a row were not finite" HALTED_ADVICE, in_a_row);
}

/* The functions from here to run_learner are called with the lock held. */

void learning_publish(learning *l) {
    assert(!l->stepping);
    trainer *t = learner_trainer(l->learner);
    breaker_state state = breaker_state_of(l->breaker);
    l->learned = *trainer_progress(t);
    l->buffer_full = trainer_needs_commit(t);
    l->most_rows_buffered =
        size_max(l->most_rows_buffered, row_tiers_statistics(l->model->tiers).buffered);
    l->bytes_learned = learner_bytes_learned(l->learner);
    l->breaker_shown = *breaker_recall(l->breaker);
    if (state != BREAKER_READING && state != BREAKER_WAITING)
        l->doubt_since = 0;
    else if (l->doubt_since == 0)
        l->doubt_since = clock_seconds();
    monitor_notify(&l->lock);
}

static void announce_trip(learning *l) {
    error why;
    breaker_describe_trip(&breaker_recall(l->breaker)->trip, &why);
    log_warning("%s", why.message);
    learning_keep_notes(l);
}

/* A full journal gets the room that a commit can make first. */
static breaker_prospect prospect_now(const learning *l) {
    if (clock_seconds() < l->patient_until)
        return PROSPECT_FEEDBACK;
    bool blocked =
        journal_writer_is_full(l->context->writer) && l->bytes_learned == l->bytes_sealed;
    return blocked ? PROSPECT_NOTHING : PROSPECT_LABELS;
}

void give_up_on_device(atomic_bool *device_failed, const error *cause) {
    if (atomic_exchange(device_failed, true))
        return;
    log_warning("the device has failed: %s", cause->message);
    stop_signal_request();
}

static void advance(learning *l, breaker_state state) {
    assert(!l->stepping && l->holds == 0);
    const feedback_settings *settings = l->context->settings;
    breaker_prospect prospect = prospect_now(l);
    bool read_more = true;
    error err;
    l->stepping = true;
    l->idle = false;
    monitor_leave(&l->lock);
    bool ok = state == BREAKER_CLOSED ? learner_advance(l->learner, &err)
                                      : breaker_inquire(l->breaker, prospect, &read_more, &err);
    if (!ok && trainer_is_broken(learner_trainer(l->learner)))
        give_up_on_device(l->context->device_failed, &err);
    problem_note(&l->step_problem, ok ? NULL : &err);
    monitor_enter(&l->lock);
    l->stepping = false;
    l->step_at = ok ? 0 : clock_seconds() + RETRY_SECONDS;
    if (read_more || prospect != PROSPECT_FEEDBACK)
        l->patient_until = clock_seconds() + (double)settings->breaker.patience / 1000;
    if (settings->flush_after > 0 && isinf(l->flush_at) && learner_waiting_examples(l->learner) > 0)
        l->flush_at = clock_seconds() + (double)settings->flush_after / 1000;
    if (breaker_state_of(l->breaker) == BREAKER_TRIPPED)
        announce_trip(l);
    learning_publish(l);
}

/* A partial batch keeps its records, and among open join windows they can fill the journal. */
static bool batch_blocks_journal(const learning *l) {
    return learner_waiting_examples(l->learner) > 0 && journal_writer_is_full(l->context->writer) &&
           journal_summarize(l->context->journal).open_from != NO_RECORD;
}

/* The clock only decides when a RECORD_FLUSH enters the journal; the learner obeys the record. */
static void flush_when_due(learning *l) {
    if (!l->idle)
        monitor_notify(&l->lock);
    l->idle = true;
    if (isinf(l->flush_at) && batch_blocks_journal(l))
        l->flush_at = 0;
    if (learner_waiting_examples(l->learner) == 0)
        l->flush_at = INFINITY;
    if (l->catching_up || clock_seconds() < l->flush_at) {
        monitor_wait_until(&l->lock, l->catching_up ? NEVER : fmin(l->flush_at, NEVER));
        return;
    }
    journal_writer_request_flush(l->context->writer);
    l->flush_at = clock_seconds() + RETRY_SECONDS;
}

static void *run_learner(void *context) {
    learning *l = context;
    priority_lower(PRIORITY_LOW);
    monitor_enter(&l->lock);
    while (!l->stopping) {
        breaker_state state = breaker_state_of(l->breaker);
        if (l->paused || l->holds > 0 || l->buffer_full || learning_has_diverged(l) ||
            state == BREAKER_TRIPPED)
            monitor_wait(&l->lock);
        else if (clock_seconds() < l->step_at)
            monitor_wait_until(&l->lock, l->step_at);
        else if (state == BREAKER_WAITING && clock_seconds() < l->patient_until)
            monitor_wait_until(&l->lock, l->patient_until);
        else if (state != BREAKER_CLOSED || learner_has_work(l->learner))
            advance(l, state);
        else
            flush_when_due(l);
    }
    monitor_leave(&l->lock);
    return NULL;
}

void learning_hold(learning *l) {
    monitor_enter(&l->lock);
    l->holds++;
    learning_await_step(l);
    monitor_leave(&l->lock);
}

void learning_release(learning *l) {
    monitor_enter(&l->lock);
    assert(l->holds > 0);
    l->holds--;
    monitor_notify(&l->lock);
    monitor_leave(&l->lock);
}

void learning_wake(learning *l) {
    monitor_enter(&l->lock);
    monitor_notify(&l->lock);
    monitor_leave(&l->lock);
}

static bool create_parts(learning *l, model *frozen, error *err) {
    const learning_context *c = l->context;
    l->live = live_create(c->settings, frozen, err);
    l->breaker = l->live ? breaker_create(l->model, c->journal, c->settings, err) : NULL;
    l->encoded = l->breaker ? encoded_queue_create(err) : NULL;
    if (!l->encoded || !learning_restore_notes(l, err))
        return false;
    l->breaker_shown = *breaker_recall(l->breaker);
    l->learner = learner_create(l->model, c->journal, c->threads,
                                (learner_listener){objects, note_step, l}, err);
    if (!l->learner)
        return false;
    learner_use(l->learner, l->encoded);
    l->buffer_full = trainer_needs_commit(learner_trainer(l->learner));
    return true;
}

learning *learning_create(model *m, model *frozen, const learning_context *context, error *err) {
    learning *l = memory_zeroed(1, sizeof *l, err);
    if (!l)
        return NULL;
    l->model = m;
    l->context = context;
    l->holds = 1;
    l->learned = l->committed = m->opened_at;
    l->flush_at = INFINITY;
    l->commit_at = clock_seconds() + (double)context->settings->commit_every / 1000;
    problem_init(&l->step_problem, "learning");
    problem_init(&l->commit_problem, "committing");
    pthread_mutex_init(&l->commit_lock, NULL);
    monitor_init(&l->lock);
    if (create_parts(l, frozen, err) &&
        thread_start(&l->learner_thread, "clickd-learn", run_learner, l, err) &&
        thread_start(&l->committer_thread, "clickd-commit", learning_run_committer, l, err))
        return l;
    learning_destroy(l);
    return NULL;
}

void learning_destroy(learning *l) {
    if (!l)
        return;
    monitor_enter(&l->lock);
    l->stopping = true;
    monitor_notify(&l->lock);
    monitor_leave(&l->lock);
    thread_join(&l->learner_thread);
    thread_join(&l->committer_thread);
    model_commit_drop(&l->sealed);
    learner_destroy(l->learner);
    breaker_destroy(l->breaker);
    live_destroy(l->live);
    encoded_queue_destroy(l->encoded);
    problem_destroy(&l->step_problem);
    problem_destroy(&l->commit_problem);
    pthread_mutex_destroy(&l->commit_lock);
    monitor_destroy(&l->lock);
    free(l);
}

/* With the lock held. A doubt that passes within the breaker's patience is everyday work. */
static bool describe_trouble(const learning *l, error *out) {
    double doubted = l->doubt_since > 0 ? clock_seconds() - l->doubt_since : 0;
    if (l->breaker_shown.trip.tripped)
        breaker_describe_trip(&l->breaker_shown.trip, out);
    else if (l->skipped_in_a_row >= SKIPS_THAT_ARE_A_PROBLEM)
        error_set(out, ERROR_FAILED,
                  "the last %u steps were dropped, since their results were not finite; look for "
                  "huge numbers or weights in the feedback, or roll back%s",
                  l->skipped_in_a_row, learning_has_diverged(l) ? HALTED_ADVICE : "");
    else if (!l->paused && doubted > 2e-3 * (double)l->context->settings->breaker.patience)
        error_set(out, ERROR_FAILED,
                  "the circuit breaker has held learning back for %.0f s, since clicks look too "
                  "few or too many; more feedback will clear that up, or trip it",
                  doubted);
    else
        return false;
    return true;
}

/* With the lock held. The old copy of what a commit changes stays until the commit has ended. */
static uint64_t commit_room(const learning *l) {
    size_t row_bytes = sizeof(listed_row) + row_store_shape(l->model->store).floats * sizeof(float);
    size_t note_bytes = 2 * live_capacity(l->live) * sizeof(live_example);
    return 2 * (l->most_rows_buffered * row_bytes + l->model->network->floats * sizeof(float) +
                note_bytes);
}

learning_status learning_report(learning *l) {
    learning_status status;
    bool cannot_step = problem_describe(&l->step_problem, &status.problem);
    status.has_problem = cannot_step || problem_describe(&l->commit_problem, &status.problem);
    monitor_enter(&l->lock);
    bool halted = cannot_step || learning_has_diverged(l) || l->breaker_shown.trip.tripped ||
                  (status.has_problem && l->buffer_full);
    status.state = l->paused ? LEARNING_PAUSED : halted ? LEARNING_HALTED : LEARNING_RUNNING;
    status.has_problem = status.has_problem || describe_trouble(l, &status.problem);
    status.learned = l->learned;
    status.committed = l->committed;
    status.breaker = l->breaker_shown;
    status.commit_room = commit_room(l);
    status.in_doubt = l->doubt_since > 0;
    monitor_leave(&l->lock);
    return status;
}

live *learning_live(learning *l) {
    return l->live;
}

encoded_queue *learning_encoded(learning *l) {
    return l->encoded;
}
