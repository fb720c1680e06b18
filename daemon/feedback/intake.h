#pragma once

#include "daemon/fleet/fleet.h"
#include "daemon/journal/event.h"

/* Checks an event against the serving model, on the calling thread's lane, and fills in its
 * record, which borrows from it. Whatever passes here, that model's learner can learn. */
bool intake_validate(served_model *s, unsigned lane_number, const feedback_event *event,
                     journal_record *record, error *err);

/* Copies the ids that a record borrows from its event, so that the record can outlive the event. */
bool intake_keep_ids(journal_record *r, arena *memory, error *err);

/* Submits events to the journal's writer, or on a replica to the forwarder. It works as
 * journal_writer_submit does. */
bool intake_submit(fleet *f, journal_batch *events, error *err);
