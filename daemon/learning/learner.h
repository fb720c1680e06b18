/* The learner: turns the journal's records into training steps. It has no sockets, threads or
 * clocks, so the steps are a function of the journal alone. One thread at a time. */
#pragma once

#include "daemon/journal/journal.h"
#include "model/trainer.h"

typedef struct learner learner;

/* Told of each step, with the scores from before it. */
typedef struct {
    void (*stepped)(void *context, const batch *examples, const step_result *result);
    void *context;
} learner_listener;

/* Goes on from the position that the model's store holds. Borrows the model and the journal. */
learner *learner_create(model *m, journal *j, unsigned threads, learner_listener listener,
                        error *err);
void learner_destroy(learner *l);

/* For commits and progress. The position there is always that of a step's boundary. */
trainer *learner_trainer(learner *l);

/* Leaves everything before the journal's end unlearned, and takes over a daemon's counts. */
void learner_start_at_end(learner *l, journal_summary end, learning_counts counts);

/* Whether the journal holds anything that learner_advance would act on. */
bool learner_has_work(const learner *l);

/* Reads on until it has taken one step or reached the end. After a failure it can be called again.
 */
bool learner_advance(learner *l, error *err);

/* The rows of the partial batch, which wait for more rows or for a RECORD_FLUSH. */
uint32_t learner_waiting_rows(const learner *l);

/* The size of all records that this learner has left wholly behind, so that a commit frees them. */
uint64_t learner_bytes_learned(const learner *l);
