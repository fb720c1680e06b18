/* Passes a replica's feedback on to the learner, through the Redis stream. It stands where the
 * journal's writer would, and all that is waiting shares one round trip. */
#pragma once

#include "daemon/fleet/fleet.h"

typedef struct forwarder forwarder;

/* Once a version serves. */
forwarder *forwarder_start(fleet *f, error *err);

/* Finishes what is waiting, and frees it. Nobody may submit any more. */
void forwarder_stop(forwarder *own);

/* As journal_writer_submit. No record is ever found to be a duplicate here. */
bool forwarder_submit(forwarder *own, journal_batch *events, error *err);
