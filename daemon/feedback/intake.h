#pragma once

#include "daemon/fleet/fleet.h"
#include "daemon/journal/event.h"

/* What validating a batch's events has encoded, kept so that the learner need not parse them again.
 * All zeros is an empty one. */
typedef struct {
    batch examples;
    uint64_t version; /* the file of the version that encoded them */
    bool has_gaps;    /* some are not here, so none is of use */
} kept_examples;

/* Checks an event against the serving model, at the calling thread's desk, and fills in its
 * record, which borrows from it. Whatever passes here, that model's learner can learn. `kept` may
 * be NULL. */
bool intake_validate(served_model *s, unsigned desk_number, const feedback_event *event,
                     journal_record *record, kept_examples *kept, error *err);

/* Copies the ids that a record borrows from its event, so that the record can outlive the event. */
bool intake_keep_ids(journal_record *r, arena *memory, error *err);

/* Submits events to the journal's writer, or on a replica to the forwarder. It works as
 * journal_writer_submit does. */
bool intake_submit(fleet *f, journal_batch *events, error *err);

/* Gives the examples to the learner. Call it in the `done` of their batch, if that succeeded. */
void intake_hand_over(served_model *s, kept_examples *kept, const journal_batch *appended);

/* Leaves it empty. */
void kept_examples_free(kept_examples *kept);
