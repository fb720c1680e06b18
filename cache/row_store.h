/* The row store: one LMDB file with a model's rows, and named blobs for all else about it, so that
 * one transaction moves the whole model from one step to another. */
#pragma once

#include "base/lmdb/database_many.h"
#include "base/team.h"
#include "cache/row.h"

typedef struct row_store row_store;

/* The path must be free. With NULL the store is scratch: unsynced, and gone once closed. */
row_store *row_store_create(const char *path, row_shape shape, error *err);

/* Raises a store of an earlier format to the current one. If that cannot be written, as on a full
 * disk, the store opens all the same, and is raised when it is next opened. */
row_store *row_store_open(const char *path, error *err);

/* Writes nothing, so that it can be used beside a daemon of this release or an earlier one. */
row_store *row_store_open_to_read(const char *path, error *err);
void row_store_close(row_store *store);

row_shape row_store_shape(const row_store *store);

/* A store with a team has only this rank's rows, as row_shards.h deals them. NULL at first. */
void row_store_set_team(row_store *store, const team *ranks);
const team *row_store_team(const row_store *store);

/* For beginning the transactions that the calls below take. */
database *row_store_database(const row_store *store);

bool row_store_get(const row_store *store, transaction *t, row_key key, bool *found,
                   row_facts *facts, float *values, error *err);

typedef struct {
    row_key key;
    float *values;
    bool found;
    row_facts facts;
} wanted_row;

typedef struct {
    table_tree tree;
    bool is_known;
} known_tree;

/* As row_store_get, for up to MOST_KEYS_AT_ONCE rows. It is faster with `trees`: one for each
 * table, all zeros when the view begins. */
bool row_store_get_many(const row_store *store, transaction *t, known_tree *trees,
                        wanted_row *const *rows, size_t count, error *err);

/* `appending` promises that the id is the greatest yet in its table. */
bool row_store_put(const row_store *store, transaction *t, row_key key, row_facts facts,
                   const float *values, bool appending, error *err);

bool row_store_has(const row_store *store, transaction *t, row_key key, bool *found, error *err);

/* The row need not be there. */
bool row_store_remove(const row_store *store, transaction *t, row_key key, error *err);

bool row_store_count(const row_store *store, transaction *t, uint32_t table, uint64_t *count,
                     error *err);

/* Visits a table's rows by rising unsigned id, until `visit` returns false. */
typedef bool row_visitor(void *context, uint64_t id, row_facts facts, const float *values,
                         error *err);
bool row_store_visit(const row_store *store, transaction *t, uint32_t table, row_visitor *visit,
                     void *context, error *err);

/* Lists up to `most` rows in key order, from the first whose key is not below `from`. */
bool row_store_list(const row_store *store, transaction *t, row_key from, listed_row *rows,
                    size_t most, size_t *count, error *err);

/* An absent blob has no data when it is looked for, and is an error to get. */
bool row_store_find_blob(const row_store *store, transaction *t, const char *name, span *blob,
                         error *err);
bool row_store_get_blob(const row_store *store, transaction *t, const char *name, span *blob,
                        error *err);
bool row_store_put_blob(const row_store *store, transaction *t, const char *name, span blob,
                        error *err);
bool row_store_remove_blob(const row_store *store, transaction *t, const char *name, bool *found,
                           error *err);
