/* The row store: one LMDB file with a model's rows, and named blobs for all else about it, so that
 * one transaction moves the whole model from one step to another. All of it has checksums, and a
 * read that meets damage fails with CODE_DAMAGED.
 *
 * Rows lie in runs, each in key order, and a newer run hides an older one's rows. run_writer.h adds
 * a run, run_merge.h folds runs together, and store_view.h and store_walk.h read them. */
#pragma once

#include "base/lmdb/database.h"
#include "base/team.h"
#include "cache/row.h"

typedef struct row_store row_store;

/* The path must be free. With NULL the store is scratch: unsynced, and gone once closed. */
row_store *row_store_create(const char *path, row_shape shape, error *err);

/* A store of an earlier format is first rewritten, which needs room for a copy. Until the copy is
 * whole and takes its name, the earlier file is untouched. */
row_store *row_store_open(const char *path, error *err);

/* Ends the name of that copy. */
#define STORE_UPGRADE_SUFFIX ".upgrade"

/* For blobs alone. It writes nothing, so that it can be used beside a daemon of this release or an
 * earlier one. */
row_store *row_store_open_to_read(const char *path, error *err);
void row_store_close(row_store *store);

/* For a scrub, which has nothing to verify in a store of an earlier format. */
row_store *row_store_open_as_it_is(const char *path, error *err);
bool row_store_has_checksums(const row_store *store);

row_shape row_store_shape(const row_store *store);

/* A store with a team has only this rank's rows, as row_shards.h deals them. NULL at first. */
void row_store_set_team(row_store *store, const team *ranks);
const team *row_store_team(const row_store *store);

/* For beginning the transactions that the calls below take. */
database *row_store_database(const row_store *store);

/* An absent blob has no data when it is looked for, and is an error to get. */
bool row_store_find_blob(const row_store *store, transaction *t, const char *name, span *blob,
                         error *err);
bool row_store_get_blob(const row_store *store, transaction *t, const char *name, span *blob,
                        error *err);
bool row_store_put_blob(const row_store *store, transaction *t, const char *name, span blob,
                        error *err);
bool row_store_remove_blob(const row_store *store, transaction *t, const char *name, bool *found,
                           error *err);

/* Whether any read has met damage since the store was opened, and the first such error. */
bool row_store_damage(row_store *store, error *found);

/* Where a scrub stands. All zeros is the start. */
typedef struct {
    bool has_read_blobs;
    uint64_t run;
    row_key from;
} scrub_place;

/* Verifies the next stretch of the store: all blobs at first, and then about 1 MiB of rows. For any
 * thread, beside commits. */
bool row_store_scrub(row_store *store, scrub_place *place, bool *ended, error *err);
