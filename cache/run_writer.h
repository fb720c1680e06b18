/* Writes rows, in key order, as a run of the store. */
#pragma once

#include "cache/store_file.h"

typedef struct {
    const row_store *store;
    transaction *writing;
    run_list list;
    stored_run *run;    /* in the list */
    size_t uncommitted; /* bytes of segments */
    segment_name next;  /* of the segment that is being filled */
    char *blocks;       /* of that segment */
    uint32_t block, place;
} run_writer;

/* LMDB holds a transaction's pages in memory, so one takes about this many bytes of segments. */
size_t run_bytes_at_once(const row_store *store);

/* Begins the store's newest run, in an open transaction. Free the writer even if this fails.
 *
 * A large run takes several transactions: adding a row may commit `t`, and begin it anew. No reader
 * sees any of the run before the transaction that run_writer_finish leaves open has committed. */
bool run_writer_begin(run_writer *w, const row_store *store, transaction *t, error *err);

/* Each table's rows must come together, by rising id. NULL for `values` adds a removal. */
bool run_writer_add(run_writer *w, row_key key, row_facts facts, const float *values, error *err);

bool run_writer_finish(run_writer *w, error *err);
void run_writer_free(run_writer *w);

/* For merges: goes on with a run of `list`, which the writer copies, within the one transaction. */
bool run_writer_resume(run_writer *w, const row_store *store, transaction *t, const run_list *list,
                       size_t place, error *err);
bool run_writer_copy(run_writer *w, row_key key, const stored_row *row, error *err);
bool run_writer_end_segment(run_writer *w, error *err);
