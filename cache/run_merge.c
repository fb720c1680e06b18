#include "cache/run_merge.h"

#include "cache/run_writer.h"
#include "cache/store_walk.h"

/* A row is rewritten about once for each tier of sizes, and three times in the oldest run. */
enum { ROWS_MERGED_PER_ROW = 8, LEAST_BYTES_MERGED = 32 << 20 };

/* Below this size, rewriting a run costs less than trying it in each look-up. */
enum { SMALL_RUN_BYTES = 16 << 20 };

/* A scratch store is soon saved or dropped, so most never need a merge. */
enum { LEAST_SCRATCH_RUNS = 8 };

/* Each stretch ends with a new view, which lists every segment. So a huge store takes longer ones.
 */
enum { BYTES_PER_LISTED_SEGMENT = 256 };

/* Leaves room for the merges' own runs. */
enum { TOO_MANY_RUNS = MOST_RUNS / 2 };

/* Runs are merged four of a size at a time. The oldest is merged sooner, which keeps the hidden
 * rows below half of its size. */
static bool is_due(const row_store *store, const stored_run *run, bool is_oldest, uint64_t newer) {
    if (is_oldest || run->rows * store->form.row_bytes < SMALL_RUN_BYTES)
        return 2 * newer >= run->rows;
    return newer >= 3 * run->rows;
}

/* The place of the newest merge that is under way, or the count of runs. */
static size_t newest_merge(const run_list *list) {
    size_t place = 0;
    while (place < list->count && list->runs[place].inputs == 0)
        place++;
    return place;
}

/* How many of the newest runs a new merge should take; 0 for no merge. */
static uint32_t inputs_due(const row_store *store, const run_list *list) {
    uint32_t free_runs = (uint32_t)newest_merge(list), inputs = 0;
    if (list->count == MOST_RUNS ||
        (database_is_scratch(store->db) && list->count < LEAST_SCRATCH_RUNS))
        return 0;
    uint64_t newer = list->runs[0].rows;
    for (uint32_t i = 1; i < free_runs; newer += list->runs[i++].rows)
        if (is_due(store, &list->runs[i], i + 1 == list->count, newer) ||
            list->count >= TOO_MANY_RUNS)
            inputs = i + 1;
    return inputs;
}

typedef struct {
    const store_view *view;
    size_t place;       /* of the new run, in the writer's list */
    size_t first_input; /* in the view, which lacks the new run of a merge that has just begun */
    run_writer writer;
    store_walk walk;
} merge;

static bool is_within_segment(const run_writer *w, row_key key) {
    return key.table == w->next.table && w->next.rows % w->store->form.most_rows > 0;
}

/* A stretch ends where a segment does. Where no older run is left to hide, removals are dropped. */
static bool move_rows(merge *m, error *err) {
    run_writer *w = &m->writer;
    bool drops_removals = m->place + 1 + w->run->inputs == w->list.count;
    size_t enough =
        size_max(run_bytes_at_once(w->store), m->view->segment_count * BYTES_PER_LISTED_SEGMENT) /
        w->store->form.row_bytes;
    while (m->walk.row && (m->walk.passed < enough || is_within_segment(w, m->walk.key))) {
        bool ok = drops_removals && stored_row_is_removal(m->walk.row)
                      ? store_walk_verify(&m->walk, err)
                      : run_writer_copy(w, m->walk.key, m->walk.row, err);
        if (!ok || !store_walk_next(&m->walk, err))
            return false;
    }
    return run_writer_end_segment(w, err);
}

static bool free_moved_segments(merge *m, size_t input, error *err) {
    run_writer *w = &m->writer;
    const viewed_run *seen = &m->view->runs[m->first_input + input];
    stored_run *run = &w->run[1 + input];
    size_t end = m->walk.row ? viewed_run_segment_from(seen, m->walk.key) : seen->segments.count;
    for (uint32_t i = 0, table = 0; i < end; i++) {
        while (i >= seen->first_of[table + 1])
            table++;
        const segment *s = &seen->segments.items[i];
        segment_key key =
            segment_key_of((segment_name){run->number, seen->last_ids.items[i], table, s->rows});
        if (!table_delete(w->writing, w->store->segments, (span){key.bytes, sizeof key}, err))
            return false;
        run->rows -= s->rows;
        run->seed_sum -= s->seed;
    }
    return true;
}

static bool move_stretch(merge *m, error *err) {
    stored_run *run = m->writer.run;
    if (!store_walk_begin(&m->walk, m->view, m->first_input, run->inputs,
                          (row_key){run->cut_id, run->cut_table}, true, err) ||
        !move_rows(m, err))
        return false;
    for (size_t input = 0; input < run->inputs; input++)
        if (!free_moved_segments(m, input, err))
            return false;
    if (m->walk.row) {
        run->cut_id = m->walk.key.id;
        run->cut_table = m->walk.key.table;
    } else {
        run_list_drop(&m->writer.list, m->place + 1, run->inputs);
        *run = (stored_run){run->number, run->rows, .seed_sum = run->seed_sum};
    }
    return run_writer_finish(&m->writer, err);
}

/* The newest merge goes first, since it is the smallest. `moved` is 0 if there is none to do. */
static bool merge_once(row_store *store, const store_view *view, uint64_t *moved, error *err) {
    run_list list = view->list;
    uint32_t inputs = inputs_due(store, &list);
    merge m = {view, .place = inputs > 0 ? 0 : newest_merge(&list)};
    m.first_input = inputs > 0 ? 0 : m.place + 1;
    *moved = 0;
    if (m.place == list.count)
        return true;
    transaction t;
    bool ok = transaction_write(&t, store->db, err) &&
              (inputs == 0 || run_list_add(store, &t, &list, err));
    if (inputs > 0)
        list.runs[0].inputs = inputs;
    ok =
        ok && run_writer_resume(&m.writer, store, &t, &list, m.place, err) && move_stretch(&m, err);
    run_writer_free(&m.writer);
    *moved = m.walk.passed + 1;
    return transaction_finish(&t, ok, err) && store_view_renew(store, err);
}

void run_merge_note_commit(row_store *store, size_t rows) {
    store->rows_to_merge +=
        size_max(ROWS_MERGED_PER_ROW * rows, LEAST_BYTES_MERGED / store->form.row_bytes);
}

static bool has_too_many_runs(row_store *store) {
    store_view *view = store_view_share(store);
    bool too_many = view->list.count >= TOO_MANY_RUNS;
    store_view_release(view);
    return too_many;
}

bool run_merge_some(row_store *store, bool *more, error *err) {
    uint64_t moved = 0;
    store_view *view = store_view_share_newest(store, err);
    bool ok = view && merge_once(store, view, &moved, err);
    store_view_release(view);
    store->rows_to_merge -= size_min(store->rows_to_merge, ok && moved > 0 ? moved : UINT64_MAX);
    *more = ok && moved > 0 && (store->rows_to_merge > 0 || has_too_many_runs(store));
    return ok;
}

static bool delete_leftovers(row_store *store, error *err) {
    transaction t;
    run_list list;
    bool ok = transaction_write(&t, store->db, err) && run_list_get(store, &t, &list, err) &&
              run_list_delete_leftovers(store, &t, &list, err) &&
              run_list_put(store, &t, &list, err);
    return transaction_finish(&t, ok, err) && store_view_renew(store, err);
}

/* LMDB reuses pages only once no view is as old as the commit that freed them. Without a second
 * commit, each try on a full disk would need the room for all its segments anew. */
static bool free_leftovers(row_store *store, error *err) {
    store_view *view = store_view_share_newest(store, err);
    if (!view)
        return false;
    int commits = view->has_leftovers ? 2 : 0;
    store_view_release(view);
    for (; commits > 0; commits--)
        if (!delete_leftovers(store, err))
            return false;
    return true;
}

bool run_merge_make_room(row_store *store, error *err) {
    if (!free_leftovers(store, err))
        return false;
    for (bool more = true; more && has_too_many_runs(store);)
        if (!run_merge_some(store, &more, err))
            return false;
    return true;
}
