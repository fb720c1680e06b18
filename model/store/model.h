/* A model in use: its store, the cache over it, and its dense weights on a device. Any number of
 * scorers and at most one trainer work on it at once. */
#pragma once

#include "cache/row_tiers.h"
#include "model/network/fixed_weights.h"
#include "model/store/progress.h"
#include "model/store/sightings.h"

typedef struct {
    model_settings *settings;
    progress opened_at; /* what the store held; a trainer keeps count from there */
    network *network;
    const backend *device;
    row_store *store;
    row_tiers *tiers;
    dense_pool pool;
    dense_weights
        *weights; /* read and swapped only in a row cursor's locked action, or read in a probe */
    fixed_weights for_graphs; /* only on a card */

    /* For the dense weights' way to and from the store. Kept, since freeing pinned memory waits for
     * all of a GPU's work, requests included. */
    stream *storing;
    float *dense_on_host;
} model;

typedef struct {
    const backend *device;
    size_t cache_bytes;
    precision_kind precision; /* of every score, a trainer's too; it changes no weight */
} model_options;

/* Takes over the store, even when it fails. A NULL store, from a call that failed, gives NULL. */
model *model_open(row_store *store, model_options options, error *err);

/* model_open for a replica's store, which has only the weights of some rows. It cannot learn. */
model *model_open_partial(row_store *store, model_options options, const row_remote *rest,
                          error *err);

/* Commits nothing. Destroy its scorers and its trainer first. */
void model_close(model *m);

/* One step's state, sealed by trainer_begin_commit on its way to the store. */
typedef struct {
    dense_weights *weights;
    progress progress;
    char *settings_json;
    span notes; /* the caller may add bytes of its own, from malloc, to be stored with the step */
    sighting_list sightings;
} model_commit;

/* Writes all of it or none, from any thread, while training goes on. Success uses the commit
 * up. After a failure, try again or drop it; the trainer cannot seal another. */
bool model_write_commit(model *m, model_commit *commit, error *err);
void model_commit_drop(model_commit *commit);

/* Call after a commit and before the next, until it returns false: merges a stretch of the store's
 * runs. What is left undone is done after a later commit, so a failure is only logged. */
bool model_merge_some(model *m);
void model_merge_all(model *m);
