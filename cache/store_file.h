/* The row store's file, for the few that read and write its tables.
 *
 *     blobs     a name -> its bytes, and a checksum of both. "header" and "runs" are ours.
 *     segments  a segment_key -> the segment
 *
 * store_upgrade.c describes formats 1 to 3. */
#pragma once

#include "cache/row_store.h"
#include "cache/segment.h"

#include <pthread.h>

enum { STORE_FORMAT = 4, MOST_TABLES = 2048, MOST_ROW_FLOATS = 1 << 16, MOST_RUNS = 64 };

#define HEADER_BLOB "header"

typedef struct {
    uint32_t format;
    row_shape shape;
} store_header;
static_assert(sizeof(store_header) == 12, "it is stored");

struct row_store {
    const team *ranks;
    database *db;
    store_header header;
    segment_form form;
    table_handle blobs, segments;
    uint64_t rows_to_merge; /* run_merge.c keeps it */
    pthread_mutex_t lock;   /* guards `view` */
    struct store_view *view;
};

/* A merge writes a new run, and the `inputs` runs below that one are its sources. Their keys below
 * `cut` have been moved, and no longer count. */
typedef struct {
    uint64_t number;
    uint64_t rows;     /* in its segments, removals included */
    uint64_t seed_sum; /* of its segments, which shows if one is missing or misnamed */
    uint64_t cut_id;
    uint32_t cut_table, inputs;
} stored_run;
static_assert(sizeof(stored_run) == 40, "it is stored");

/* Stored as the blob "runs", without the unused ones. The newest run is the first. */
typedef struct {
    uint64_t next_number, count;
    stored_run runs[MOST_RUNS];
} run_list;

bool run_list_get(const row_store *store, transaction *t, run_list *list, error *err);
bool run_list_put(const row_store *store, transaction *t, const run_list *list, error *err);

/* Deletes the segments that an unfinished commit has left, under the next run's number. */
bool run_list_delete_leftovers(const row_store *store, transaction *t, const run_list *list,
                               error *err);

/* Puts an empty run at the top. */
bool run_list_add(const row_store *store, transaction *t, run_list *list, error *err);
void run_list_drop(run_list *list, size_t first, size_t count);

bool row_store_put_named(const row_store *store, transaction *t, span name, span blob, error *err);
bool row_store_verify_blobs(const row_store *store, transaction *t, error *err);

/* Rewrites a closed store of an earlier format. */
bool store_upgrade(const char *path, error *err);
