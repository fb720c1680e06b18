/* The learner: turns the journal's examples into training steps. It has no sockets, threads or
 * clocks, so the steps are a function of the journal alone. One thread at a time. */
#pragma once

#include "daemon/learning/examples/reader.h"
#include "model/training/trainer.h"

typedef struct learner learner;

/* Scores are from before the step. Each function may be NULL. */
typedef struct {
    /* May put a step off, which changes nothing. The journal goes on at `after`. */
    bool (*objects)(void *context, const example_set *examples, const float *scores,
                    journal_position after);
    void (*stepped)(void *context, const example_set *examples, const step_result *result);
    void *context;
} learner_listener;

/* Goes on from the position that the model's store holds. Borrows the model and the journal. */
learner *learner_create(model *m, journal *j, unsigned threads, learner_listener listener,
                        error *err);
void learner_destroy(learner *l);

/* For commits and progress. The trainer's position is always that of a step's boundary. */
trainer *learner_trainer(learner *l);

/* As example_reader_use. */
void learner_use(learner *l, encoded_queue *queue);

/* Goes on from another place, without its partial batch. */
void learner_start_at(learner *l, journal_position position);

/* A new learner's bounds are WHOLE_JOURNAL. */
void learner_set_bounds(learner *l, walk_bounds bounds);

/* Whether the journal holds anything that learner_advance would act on. */
bool learner_has_work(const learner *l);

/* Reads on until it has tried one step, or reached the end, or read for long without finding a
 * batch, or forgotten so many rows that the trainer needs a commit. After a failure it can be
 * called again. */
bool learner_advance(learner *l, error *err);

/* Acts on the marks at its last boundary, and takes no step. */
bool learner_obey_marks(learner *l, error *err);

/* The examples of the partial batch, which wait for more or for a RECORD_FLUSH. */
uint32_t learner_waiting_examples(const learner *l);

/* The size of all records that this learner has left wholly behind, so that a commit frees them. */
uint64_t learner_bytes_learned(const learner *l);
