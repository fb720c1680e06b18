/* A version's two background threads: one runs its learner, and one commits what was learned. This
 * is where clocks and operators come in. Any thread may call these. */
#pragma once

#include "daemon/journal/forgotten.h"
#include "daemon/journal/writer.h"
#include "daemon/learning/breaker.h"
#include "daemon/learning/live.h"

#include <stdatomic.h>

typedef struct learning learning;

/* Borrowed by each version's learning. */
typedef struct {
    journal *journal;
    journal_writer *writer;
    const feedback_settings *settings;
    unsigned threads;
    atomic_bool *device_failed;
} learning_context;

/* Notes the failure and has the daemon stop, since only a new process resets a GPU. */
void give_up_on_device(atomic_bool *device_failed, const error *cause);

/* Starts out held. `frozen` is as for live_create. */
learning *learning_create(model *m, model *frozen, const learning_context *context, error *err);

/* Commits nothing. */
void learning_destroy(learning *l);

/* Holding waits for the step in progress. No step follows until every hold is released. */
void learning_hold(learning *l);
void learning_release(learning *l);

/* Tells the learner that the journal has grown. */
void learning_wake(learning *l);

/* Returns once every step taken so far is in the store. */
bool learning_commit(learning *l, error *err);

/* An operator's hold. Pausing returns once the step in progress is done. */
void learning_set_paused(learning *l, bool paused);

/* Ends a halt. With `vouches`, a breaker that has tripped lets all that waits pass, and trusts the
 * scores less until they have proved themselves again. */
void learning_end_halt(learning *l, bool vouches);

/* Both store a mark and have the learner obey it. A mark without a place goes where the learner
 * stands. It is durable even if obeying fails. Call one at a time, and never during a swap. */
bool learning_add_mark(learning *l, mark m, error *err);
bool learning_forget(learning *l, const forget_request *request, error *err);

/* The next five prepare a version that is held once and does not serve yet. */

/* Removes the rows of the ids that were forgotten without it, up to the journal's `last_at`th
 * example. Call it first, while the version has the place that it was stored with. */
bool learning_forget_missed(learning *l, uint64_t last_at, error *err);

/* Goes on from `position`, with no memory of the examples before it. */
void learning_start_at(learning *l, journal_position position);

/* Learns all within the bounds, without the breaker. Gives up once `*wanted` is false. */
bool learning_run_through(learning *l, walk_bounds bounds, const atomic_bool *wanted, error *err);

/* Fails if the last steps were all dropped. learning_run_through does not stop at such steps,
 * since an operator may have had the old version go on past them. */
bool learning_check_divergence(learning *l, error *err);

/* Takes over a daemon's counts and a breaker's memory, and commits. */
bool learning_take_over(learning *l, learning_counts counts, breaker_memory memory, error *err);

typedef enum { LEARNING_RUNNING, LEARNING_PAUSED, LEARNING_HALTED } learning_state;

static inline const char *learning_state_name(learning_state state) {
    return state == LEARNING_RUNNING ? "running" : state == LEARNING_PAUSED ? "paused" : "halted";
}

typedef struct {
    learning_state state;
    progress learned, committed;
    breaker_memory breaker;
    uint64_t commit_room; /* the free bytes that a commit may need on the disk */
    bool in_doubt;
    bool has_problem;
    error problem;
} learning_status;

learning_status learning_report(learning *l);

/* The results live as long as `l`. */
live *learning_live(learning *l);
encoded_queue *learning_encoded(learning *l);

/* Sets `memory` to the breaker's as a restart would find it, if a stored model's notes hold it. */
void learning_notes_recall(span notes, breaker_memory *memory);

/* Whether the notes of a stored model say that its breaker has tripped. */
bool learning_notes_show_trip(span notes);

/* Whether a stored model's notes say that a trip, a doubt or divergence held its backlog back. */
bool learning_notes_show_doubt(span notes);
