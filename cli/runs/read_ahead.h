/* Reads and encodes an epoch's next batches beside the steps, on a thread of its own. */
#pragma once

#include "cli/runs/epoch.h"

/* A batch, and where the epoch stood after it. */
typedef struct {
    placed_batch placed;
    uint64_t examples;
    fingerprint read;
} epoch_batch;

typedef struct read_ahead read_ahead;

/* Borrows the epoch, which nobody else may use until this is stopped. Without `has_spare_core`, and
 * where a read could wait for ever or needs the other ranks, it reads only when it is asked. */
read_ahead *read_ahead_start(epoch *e, bool has_spare_core, error *err);
void read_ahead_stop(read_ahead *r);

/* As epoch_next: a failure comes in its turn. The batch is valid until the next call. */
const epoch_batch *read_ahead_next(read_ahead *r, error *err);
