/* What learning.c, committer.c and steering.c share. */
#pragma once

#include "base/threads/thread.h"
#include "daemon/learning/learner.h"
#include "daemon/learning/learning.h"

#include <stdatomic.h>

#define RETRY_SECONDS 1.0

struct learning {
    model *model;
    const learning_context *context;
    thread learner_thread, committer_thread;
    problem step_problem, commit_problem;
    live *live;
    encoded_queue *encoded;

    /* These belong to the thread that set `stepping`, or else to whoever holds `lock`. */
    learner *learner;
    breaker *breaker;
    bool catching_up;

    pthread_mutex_t commit_lock; /* one commit at a time; guards `sealed` */
    model_commit sealed;
    atomic_uint commits_waiting; /* for that lock */

    monitor lock; /* guards the rest */
    bool stopping, paused, stepping, idle, buffer_full;
    unsigned holds, skipped_in_a_row;
    progress learned, committed;
    breaker_memory breaker_shown;
    bool notes_changed;    /* calls for a commit even if the progress has not changed */
    bool notes_show_doubt; /* of the last commit's notes */
    uint64_t bytes_learned, bytes_sealed;
    size_t most_rows_buffered;
    double flush_at, step_at, commit_at, retry_commit_at;
    double doubt_since, patient_until; /* 0 without a doubt */
};

/* Call the next four with the lock held. */

/* A learner that has diverged halts: more steps would only use up the journal's feedback. */
static inline bool learning_has_diverged(const learning *l) {
    return !l->catching_up && l->skipped_in_a_row >= SKIPS_THAT_ARE_DIVERGENCE;
}

static inline void learning_await_step(learning *l) {
    while (l->stepping)
        monitor_wait(&l->lock);
}

/* Shows the learner's and the breaker's state to the other threads. */
void learning_publish(learning *l);

/* Has the breaker's memory committed without delay. */
void learning_keep_notes(learning *l);

/* The committer's thread. */
void *learning_run_committer(void *context);

/* Reads the breaker's memory and the live examples that the last commit stored. */
bool learning_restore_notes(learning *l, error *err);
