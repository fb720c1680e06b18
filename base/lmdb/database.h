/* An LMDB file, with our errors. The row store and the journal both go through this. */
#pragma once

#include "base/error.h"
#include "base/span.h"

#include <stdint.h>

typedef struct database database;

typedef enum {
    DATABASE_CREATE, /* open it, or create it */
    DATABASE_EXISTING,
    DATABASE_SCRATCH, /* the path is a folder; the file has no name there and is never synced */
} database_mode;

/* Open a file at most once in a process. Errors name it. */
database *database_open(const char *path, database_mode mode, unsigned most_tables, error *err);

/* database_open for a file that is read at random: a page that is not in memory is read alone. */
database *database_open_scattered(const char *path, database_mode mode, unsigned most_tables,
                                  error *err);
void database_close(database *db);
const char *database_path(const database *db);
bool database_is_scratch(const database *db);

/* Whether a commit's last page could not be written. LMDB then refuses even reads of the file. */
bool database_is_given_up(const database *db);

/* Fails with "PATH is damaged: CAUSE" and CODE_DAMAGED. The first such error is kept. */
bool database_fail_damaged(database *db, error *err, const char *format, ...) PRINTF_LIKE(3);
bool database_damage(database *db, error *found);

/* Removes a closed database and its lock file. */
void database_remove(const char *path);

/* Puts one closed database in the place of another, durably. */
bool database_rename(const char *from, const char *to, error *err);

typedef unsigned table_handle;

/* A reading transaction is a view of one commit, and any thread may have views. A writing one must
 * end on the thread that began it. Values are not aligned, and stay valid until their transaction
 * pauses, ends or writes. */
typedef struct {
    database *db;
    struct MDB_txn *handle;
} transaction;

/* Begins a view of the newest commit. `t` must be zeros, ended or paused. */
bool transaction_read(transaction *t, database *db, error *err);
bool transaction_write(transaction *t, database *db, error *err);

/* Whether nothing has been committed since a view began. */
bool transaction_is_newest(const transaction *t);

/* Lets go of a view's commit, so that its pages can be reused, and makes the next read cheap. */
void transaction_pause(transaction *t);

/* Commits if `ok`, and else discards. Returns whether it committed. */
bool transaction_finish(transaction *t, bool ok, error *err);

/* Discards. Does nothing to a transaction that is not open. */
void transaction_end(transaction *t);

/* Opens a table, for good once the transaction commits. Numbered tables have uint64_t keys. */
bool transaction_table(transaction *t, const char *name, bool numbered, bool create,
                       table_handle *table, error *err);

static inline span numbered_key(const uint64_t *number) {
    return (span){(const char *)number, sizeof *number};
}

/* An absent key gives a value whose data is NULL. */
bool table_get(transaction *t, table_handle table, span key, span *value, error *err);

/* Returns the place for the caller to write a value of `size` bytes, or NULL. `appending` promises
 * that the key is the greatest yet, and fills pages whole. */
void *table_reserve(transaction *t, table_handle table, span key, size_t size, bool appending,
                    error *err);
bool table_put(transaction *t, table_handle table, span key, span value, error *err);
bool table_delete(transaction *t, table_handle table, span key, error *err);

/* Deletes every entry whose key is not below `from`. */
bool table_delete_from(transaction *t, table_handle table, span from, error *err);

/* Neither looks a key up, so they also work where keys are damaged. */
bool table_delete_first(transaction *t, table_handle table, error *err);
bool table_clear(transaction *t, table_handle table, error *err);

/* The size of the table's pages. */
bool table_measure(transaction *t, table_handle table, uint64_t *bytes, error *err);

bool table_count(transaction *t, table_handle table, uint64_t *count, error *err);

/* Calls `visit` in key order until it returns false. */
typedef bool table_visitor(void *context, span key, span value, error *err);
bool table_visit(transaction *t, table_handle table, table_visitor *visit, void *context,
                 error *err);

/* As table_visit, for up to `most` entries from the first whose key is not below `from`. */
bool table_visit_some(transaction *t, table_handle table, span from, size_t most,
                      table_visitor *visit, void *context, error *err);
