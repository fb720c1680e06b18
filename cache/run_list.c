/* The list of a store's runs. */
#include "cache/store_file.h"

#define RUNS_BLOB "runs"

static size_t stored_size(uint64_t count) {
    return offsetof(run_list, runs) + count * sizeof(stored_run);
}

bool run_list_get(const row_store *store, transaction *t, run_list *list, error *err) {
    span blob;
    *list = (run_list){0};
    return row_store_get_blob(store, t, RUNS_BLOB, &blob, err) &&
           ((blob.size <= sizeof *list && memcpy(list, blob.data, blob.size) &&
             blob.size == stored_size(list->count)) ||
            database_fail_damaged(store->db, err, "its list of runs has the wrong size"));
}

bool run_list_put(const row_store *store, transaction *t, const run_list *list, error *err) {
    return row_store_put_blob(store, t, RUNS_BLOB,
                              (span){(const char *)list, stored_size(list->count)}, err);
}

bool run_list_delete_leftovers(const row_store *store, transaction *t, const run_list *list,
                               error *err) {
    segment_key first = segment_key_of((segment_name){.run = list->next_number});
    return table_delete_from(t, store->segments, (span){first.bytes, sizeof first}, err);
}

bool run_list_add(const row_store *store, transaction *t, run_list *list, error *err) {
    if (list->count == MOST_RUNS)
        return fail(err, ERROR_FAILED, "%s has too many runs", database_path(store->db));
    if (!run_list_delete_leftovers(store, t, list, err))
        return false;
    memmove(list->runs + 1, list->runs, list->count++ * sizeof *list->runs);
    list->runs[0] = (stored_run){.number = list->next_number++};
    return true;
}

void run_list_drop(run_list *list, size_t first, size_t count) {
    assert(first + count <= list->count);
    list->count -= count;
    memmove(list->runs + first, list->runs + first + count,
            (list->count - first) * sizeof *list->runs);
}
