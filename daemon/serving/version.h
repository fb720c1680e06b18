/* A version: one model with its learning, and what each thread needs to use it. */
#pragma once

#include "daemon/learning/learning.h"
#include "daemon/serving/lanes.h"
#include "daemon/serving/state_folder.h"
#include "model/features/encoder.h"
#include "model/placement/placement.h"

/* Where one thread encodes. */
typedef struct {
    encoder *encoder;
    batch examples;
} desk;

/* A version's desks: the feed's, then one for each gRPC worker, then one for each HTTP worker. */
enum { DESK_REDIS_FEED, DESK_FIRST_WORKER };

/* What all versions of a daemon share. */
typedef struct {
    const state_folder *folder; /* for its files' names alone */
    placement *placement;
    unsigned workers;
    feature_observer observer;
    learning_context learning;
} version_context;

static inline unsigned desk_of_http_worker(const version_context *context, unsigned worker) {
    return DESK_FIRST_WORKER + context->workers + worker;
}

typedef struct {
    version_record record;
    model *model;
    model *as_loaded;        /* never trained, to show what learning earns; may be NULL */
    learning *learning;      /* NULL on a replica */
    struct replica *replica; /* NULL except on a replica; daemon/fleet/replica.h has it */
    atomic_uint_fast64_t followed_step, followed_rows; /* on a replica: of its last update */
    unsigned users; /* guarded by the served model's `current_lock` */
    lanes *lanes;
    unsigned desk_count;
    desk desks[];
} version;

/* row_store_open, except that a file whose reading has ended the daemon before counts as damaged.
 */
row_store *store_open_unless_noted(const char *path, error *err);

/* Reads the whole store, and fails at any damage. */
bool store_verify(row_store *store, error *err);

/* Copies a new version's store, before anything has changed it. Only a figure depends on the copy,
 * so a failure is only logged. */
void version_keep_as_loaded(version_record record, const version_context *context);

/* Takes over the store as model_open does, and fails unless the placement admits its model. The
 * version's learning starts out held. */
version *version_open(row_store *store, version_record record, const version_context *context,
                      error *err);

/* Opens a version that does not learn, for a store and a `rest` as model_open_partial takes them.
 */
version *version_open_to_score(row_store *store, version_record record,
                               const version_context *context, const row_remote *rest, error *err);
void version_close(version *v);
