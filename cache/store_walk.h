/* Goes through a view's rows in key order. Where several runs hold a key, the newest counts. */
#pragma once

#include "cache/store_view.h"

/* Where a walk stands in one run. */
typedef struct {
    const viewed_run *run;
    size_t segment;
    uint32_t block, place, block_rows;
    const char *bytes; /* of the block */
    row_key key;
} walked_run;

typedef struct {
    const store_view *view;
    bool reads_ahead;
    size_t count; /* of the runs that have not ended, the newest first */
    walked_run places[MOST_RUNS];
    uint64_t passed; /* rows so far, hidden ones included */

    /* The row that the walk is at, which may be a removal and is not yet verified; NULL at the end.
     */
    const stored_row *row;
    row_key key;
} store_walk;

/* Stands at the first key from `from` on in `count` of the view's runs, from the `first`. A walk
 * that will go far `reads_ahead`. */
bool store_walk_begin(store_walk *w, const store_view *view, size_t first, size_t count,
                      row_key from, bool reads_ahead, error *err);
bool store_walk_next(store_walk *w, error *err);

/* Verifies the row that the walk is at. */
bool store_walk_verify(const store_walk *w, error *err);

/* The calls below know only rows that exist, and verify them. */

bool store_view_count(const store_view *view, uint32_t table, uint64_t *count, error *err);

/* Visits a table's rows by rising unsigned id, until `visit` returns false. */
typedef bool row_visitor(void *context, uint64_t id, row_facts facts, const float *values,
                         error *err);
bool store_view_visit(const store_view *view, uint32_t table, row_visitor *visit, void *context,
                      error *err);

/* Lists up to `most` rows in key order, from the first whose key is not below `from`. Row i's
 * floats go to row i of `values`, unless that is NULL. */
bool store_view_list(const store_view *view, row_key from, listed_row *rows, float *values,
                     size_t most, size_t *count, error *err);
