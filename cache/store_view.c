#include "cache/store_view.h"

#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    store_view *view;
    stored_run found[MOST_RUNS]; /* only the sums */
    size_t place;                /* of the last segment's run */
} survey;

static bool fail_on_list(const store_view *view, error *err) {
    return database_fail_damaged(view->store->db, err, "its segments are not those that it lists");
}

static bool find_run(survey *s, uint64_t number) {
    const run_list *list = &s->view->list;
    if (s->place < list->count && list->runs[s->place].number == number)
        return true;
    for (s->place = 0; s->place < list->count; s->place++)
        if (list->runs[s->place].number == number)
            return true;
    return false;
}

static bool list_segment(void *context, span key, span value, error *err) {
    survey *s = context;
    const row_store *store = s->view->store;
    if (key.size != sizeof(segment_key))
        return fail_on_list(s->view, err);
    segment_name name = segment_name_of((const segment_key *)key.data);
    s->view->segment_count++;
    if (!find_run(s, name.run)) {
        s->view->has_leftovers = true;
        return true;
    }
    if (name.table >= store->header.shape.tables || name.rows - 1 >= store->form.most_rows)
        return fail_on_list(s->view, err);
    viewed_run *run = &s->view->runs[s->place];
    segment found = segment_named(&store->form, name);
    found.data = value.data;
    if (found.size != value.size)
        return fail_on_list(s->view, err);
    if (!array_reserve(&run->last_ids, run->last_ids.count + 1, err) ||
        !array_reserve(&run->segments, run->segments.count + 1, err))
        return false;
    run->last_ids.items[run->last_ids.count++] = name.last_id;
    run->segments.items[run->segments.count++] = found;
    run->first_of[name.table + 1]++;
    s->found[s->place].rows += name.rows;
    s->found[s->place].seed_sum += found.seed;
    return true;
}

static bool list_segments(store_view *view, error *err) {
    uint32_t tables = view->store->header.shape.tables;
    const run_list *list = &view->list;
    survey s = {.view = view};
    for (size_t i = 0; i < list->count; i++) {
        view->runs[i].first_of = memory_zeroed(tables + 1, sizeof(uint32_t), err);
        if (!view->runs[i].first_of)
            return false;
    }
    if (!table_visit(&view->reading, view->store->segments, list_segment, &s, err))
        return false;
    for (size_t i = 0; i < list->count; i++) {
        const stored_run *run = &list->runs[i];
        if (s.found[i].rows != run->rows || s.found[i].seed_sum != run->seed_sum)
            return fail_on_list(view, err);
        for (uint32_t table = 0; table < tables; table++)
            view->runs[i].first_of[table + 1] += view->runs[i].first_of[table];
        for (size_t input = i + 1; input <= i + run->inputs; input++)
            view->runs[input].from = (row_key){run->cut_id, run->cut_table};
    }
    return true;
}

store_view *store_view_open(const row_store *store, error *err) {
    store_view *view = memory_zeroed(1, sizeof *view + MOST_RUNS * sizeof(viewed_run), err);
    if (!view)
        return NULL;
    view->store = store;
    view->users = 1;
    if (transaction_read(&view->reading, store->db, err) &&
        run_list_get(store, &view->reading, &view->list, err) && list_segments(view, err))
        return view;
    store_view_release(view);
    return NULL;
}

bool store_view_renew(row_store *store, error *err) {
    store_view *view = store_view_open(store, err);
    if (!view)
        return false;
    pthread_mutex_lock(&store->lock);
    store_view *replaced = store->view;
    store->view = view;
    pthread_mutex_unlock(&store->lock);
    store_view_release(replaced);
    return true;
}

store_view *store_view_share(row_store *store) {
    pthread_mutex_lock(&store->lock);
    store_view *view = store->view;
    if (view)
        atomic_fetch_add(&view->users, 1);
    pthread_mutex_unlock(&store->lock);
    return view;
}

store_view *store_view_share_newest(row_store *store, error *err) {
    store_view *view = store_view_share(store);
    if (view && transaction_is_newest(&view->reading))
        return view;
    store_view_release(view);
    return store_view_renew(store, err) ? store_view_share(store) : NULL;
}

void store_view_release(store_view *view) {
    if (!view || atomic_fetch_sub(&view->users, 1) > 1)
        return;
    transaction_end(&view->reading);
    for (size_t i = 0; i < MOST_RUNS; i++) {
        free(view->runs[i].first_of);
        free(view->runs[i].last_ids.items);
        free(view->runs[i].segments.items);
    }
    free(view);
}

size_t viewed_run_segment_from(const viewed_run *run, row_key key) {
    uint32_t first = run->first_of[key.table], end = run->first_of[key.table + 1];
    if (first == end || run->last_ids.items[end - 1] < key.id)
        return end;
    return first + first_id_from(run->last_ids.items + first, end - first, key.id);
}

void segment_read_ahead(const segment *s) {
    size_t lead = (uintptr_t)s->data % (size_t)getpagesize();
    madvise((char *)s->data - lead, lead + s->size, MADV_WILLNEED);
}

bool store_view_fail_damaged(const store_view *view, uint32_t table, error *err) {
    return database_fail_damaged(view->store->db, err,
                                 "rows of table %u do not match their checksums", table);
}
