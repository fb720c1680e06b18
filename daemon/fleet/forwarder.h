/* Passes a replica's feedback on to the learner, through the Redis stream. The forwarder stands
 * where the journal's writer would. All feedback that is waiting shares one round trip. */
#pragma once

#include "daemon/fleet/fleet.h"

typedef struct forwarder forwarder;

/* Call it once a version serves. */
forwarder *forwarder_start(fleet *f, error *err);

/* Sends what is waiting, and frees the forwarder. Nobody may submit any more. */
void forwarder_stop(forwarder *own);

/* As journal_writer_submit. No record is ever found to be a duplicate here. */
bool forwarder_submit(forwarder *own, journal_batch *events, error *err);
