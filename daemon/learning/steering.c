/* What operators and rollouts do to a version's learning. */
#include "daemon/learning/learning_internal.h"

#include "base/clock.h"
#include "daemon/learning/forgetting.h"

#define LOOK_AGAIN_SECONDS 0.1

/* Gives the caller the learner and the breaker, until it leaves. */
static void enter_between_steps(learning *l) {
    monitor_enter(&l->lock);
    l->holds++;
    learning_await_step(l);
    l->holds--;
}

static void leave_changed(learning *l) {
    learning_publish(l);
    monitor_leave(&l->lock);
}

void learning_set_paused(learning *l, bool paused) {
    enter_between_steps(l);
    l->paused = paused;
    /* Commit, or a crash would turn steps that were taken into backlog, for a skip to drop. */
    if (paused)
        l->commit_at = 0;
    leave_changed(l);
}

void learning_end_halt(learning *l, bool vouches) {
    enter_between_steps(l);
    if (learning_has_diverged(l))
        l->skipped_in_a_row = 0;
    breaker_memory memory = *breaker_recall(l->breaker);
    if (memory.trip.tripped && vouches) {
        bool untried = memory.evidence.standing == SCORES_UNTRIED;
        memory.evidence = (evidence){.standing = untried ? SCORES_UNTRIED : SCORES_LIKELY};
        memory.accepted_until = journal_summarize(l->context->journal).examples;
    }
    if (memory.trip.tripped || !vouches) {
        memory.trip = (breaker_trip){0};
        evidence_drop_cases(&memory.evidence);
        breaker_set_memory(l->breaker, memory);
        learning_keep_notes(l);
    }
    leave_changed(l);
}

/* The lock is let go until obey_and_release, since the journal's writer asks for a report before
 * each append. */
static journal_position hold_at_boundary(learning *l) {
    learning_hold(l);
    return learning_report(l).learned.position;
}

static bool obey_and_release(learning *l, bool has_marks, error *err) {
    enter_between_steps(l);
    bool ok = has_marks && learner_obey_marks(l->learner, err);
    leave_changed(l);
    learning_release(l);
    return ok;
}

bool learning_add_mark(learning *l, mark m, error *err) {
    journal_position boundary = hold_at_boundary(l);
    error noted;
    /* After a crash, the learner would skip from its last commit on, and a repair from here. */
    if (m.at.journal && m.at.examples < boundary.examples)
        learning_commit(l, &noted);
    m.at = m.at.journal ? m.at : boundary;
    m.from = boundary;
    return obey_and_release(l, marks_add(l->context->journal, &m, 1, err), err);
}

bool learning_forget(learning *l, const forget_request *request, error *err) {
    journal_position boundary = hold_at_boundary(l);
    return obey_and_release(l, forgotten_add(l->context->journal, boundary, request, 1, err), err);
}

bool learning_forget_missed(learning *l, uint64_t last_at, error *err) {
    for (missed_requests missed = {.last_at = last_at};;) {
        enter_between_steps(l);
        bool ok =
            forgetting_make_up(learner_trainer(l->learner), l->context->journal, &missed, err);
        leave_changed(l);
        if (!ok || missed.next == NO_RECORD)
            return ok;
        if (!learning_commit(l, err))
            return false;
    }
}

void learning_start_at(learning *l, journal_position position) {
    enter_between_steps(l);
    learner_start_at(l->learner, position);
    live_clear(l->live);
    breaker_set_memory(l->breaker, breaker_first_memory(l->model));
    leave_changed(l);
}

static bool can_go_on(learning *l, const atomic_bool *wanted, error *err) {
    if (!atomic_load(wanted))
        return fail(err, ERROR_UNAVAILABLE, "the daemon is stopping");
    return !problem_describe(&l->step_problem, err) && !problem_describe(&l->commit_problem, err);
}

bool learning_run_through(learning *l, walk_bounds bounds, const atomic_bool *wanted, error *err) {
    enter_between_steps(l);
    learner_set_bounds(l->learner, bounds);
    assert(l->holds > 0 && !l->catching_up);
    l->catching_up = true;
    l->holds--;
    monitor_notify(&l->lock);
    bool ok = true;
    while (ok && (l->stepping || learner_has_work(l->learner))) {
        monitor_wait_until(&l->lock, clock_seconds() + LOOK_AGAIN_SECONDS);
        ok = can_go_on(l, wanted, err);
    }
    l->holds++;
    learning_await_step(l);
    l->catching_up = false;
    learner_set_bounds(l->learner, WHOLE_JOURNAL);
    leave_changed(l);
    return ok;
}

bool learning_check_divergence(learning *l, error *err) {
    enter_between_steps(l);
    bool ok =
        !learning_has_diverged(l) ||
        fail(err, ERROR_PRECONDITION, "%u steps in a row were not finite", l->skipped_in_a_row);
    monitor_leave(&l->lock);
    return ok;
}

bool learning_take_over(learning *l, learning_counts counts, breaker_memory memory, error *err) {
    enter_between_steps(l);
    trainer_progress(learner_trainer(l->learner))->counts = counts;
    breaker_set_memory(l->breaker, memory);
    l->notes_changed = true;
    leave_changed(l);
    return learning_commit(l, err);
}
