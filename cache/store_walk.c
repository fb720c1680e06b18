#include "cache/store_walk.h"

static const segment_form *form_of(const store_walk *w) {
    return &w->view->store->form;
}

static void read_id(walked_run *p) {
    p->key.id = *(const loose_word *)(p->bytes + block_id_offset(p->place));
}

static bool has_ended(const walked_run *p) {
    return p->segment == p->run->segments.count;
}

static bool enter_block(const store_walk *w, walked_run *p, uint32_t block, error *err) {
    const segment *s = &p->run->segments.items[p->segment];
    p->block = block;
    p->place = 0;
    p->block_rows = segment_block_rows(s, form_of(w), block);
    p->bytes = segment_block(s, form_of(w), block);
    if (block + 1 < s->blocks)
        prefetch_bytes(p->bytes + form_of(w)->block_bytes, block_row_offset(form_of(w), 0));
    read_id(p);
    return segment_block_is_sound(s, form_of(w), block) ||
           store_view_fail_damaged(w->view, p->key.table, err);
}

/* Stands at the segment's first id from `id` on, which it must have. */
static bool enter_segment(const store_walk *w, walked_run *p, row_key from, error *err) {
    if (has_ended(p))
        return true;
    while (p->segment >= p->run->first_of[p->key.table + 1])
        p->key.table++;
    const segment *s = &p->run->segments.items[p->segment];
    uint64_t id = p->key.table == from.table ? from.id : 0;
    if (w->reads_ahead && p->segment + 1 < p->run->segments.count)
        segment_read_ahead(s + 1);
    if (!enter_block(w, p, segment_block_for(s, id), err))
        return false;
    p->place =
        first_id_from((const loose_word *)(p->bytes + block_id_offset(0)), p->block_rows, id);
    read_id(p);
    return true;
}

static bool advance(const store_walk *w, walked_run *p, error *err) {
    if (++p->place < p->block_rows) {
        read_id(p);
        return true;
    }
    if (p->block + 1 < p->run->segments.items[p->segment].blocks)
        return enter_block(w, p, p->block + 1, err);
    p->segment++;
    return enter_segment(w, p, (row_key){0}, err);
}

static void find_least(store_walk *w) {
    const walked_run *least = w->places;
    for (const walked_run *p = w->places + 1; p < w->places + w->count; p++)
        least = row_key_less(p->key, least->key) ? p : least;
    w->row = NULL;
    if (w->count == 0)
        return;
    w->key = least->key;
    w->row = (const stored_row *)(least->bytes + block_row_offset(form_of(w), least->place));
}

bool store_walk_begin(store_walk *w, const store_view *view, size_t first, size_t count,
                      row_key from, bool reads_ahead, error *err) {
    assert(first + count <= view->list.count);
    w->view = view;
    w->reads_ahead = reads_ahead;
    w->count = w->passed = 0;
    for (const viewed_run *run = view->runs + first; run < view->runs + first + count; run++) {
        row_key start = row_key_less(from, run->from) ? run->from : from;
        if (start.table >= view->store->header.shape.tables)
            continue;
        walked_run *p = &w->places[w->count];
        *p = (walked_run){run, viewed_run_segment_from(run, start), .key = start};
        if (reads_ahead && !has_ended(p))
            segment_read_ahead(&run->segments.items[p->segment]);
        if (!enter_segment(w, p, start, err))
            return false;
        w->count += !has_ended(p);
    }
    find_least(w);
    return true;
}

bool store_walk_next(store_walk *w, error *err) {
    assert(w->row);
    for (size_t i = w->count; i-- > 0;) {
        walked_run *p = &w->places[i];
        if (!row_key_equal(p->key, w->key))
            continue;
        w->passed++;
        if (!advance(w, p, err))
            return false;
        if (has_ended(p))
            memmove(p, p + 1, (--w->count - i) * sizeof *p);
    }
    find_least(w);
    return true;
}

bool store_walk_verify(const store_walk *w, error *err) {
    return stored_row_is_sound(w->row, form_of(w), w->key) ||
           store_view_fail_damaged(w->view, w->key.table, err);
}

static bool begin_table(store_walk *w, const store_view *view, uint32_t table, error *err) {
    return store_walk_begin(w, view, 0, view->list.count, (row_key){0, table}, true, err);
}

/* Only a removal needs verifying here: a row that passes for one would go uncounted. */
bool store_view_count(const store_view *view, uint32_t table, uint64_t *count, error *err) {
    store_walk w;
    bool ok = begin_table(&w, view, table, err);
    for (*count = 0; ok && w.row && w.key.table == table;) {
        bool is_removal = stored_row_is_removal(w.row);
        *count += !is_removal;
        ok = (!is_removal || store_walk_verify(&w, err)) && store_walk_next(&w, err);
    }
    return ok;
}

static size_t value_bytes(const store_view *view) {
    return view->store->form.row_bytes - sizeof(stored_row);
}

bool store_view_visit(const store_view *view, uint32_t table, row_visitor *visit, void *context,
                      error *err) {
    store_walk w;
    float *values = memory_zeroed(1, value_bytes(view), err);
    bool ok = values && begin_table(&w, view, table, err);
    while (ok && w.row && w.key.table == table) {
        memcpy(values, w.row->values, value_bytes(view));
        ok =
            store_walk_verify(&w, err) &&
            (stored_row_is_removal(w.row) || visit(context, w.key.id, w.row->facts, values, err)) &&
            store_walk_next(&w, err);
    }
    free(values);
    return ok;
}

bool store_view_list(const store_view *view, row_key from, listed_row *rows, float *values,
                     size_t most, size_t *count, error *err) {
    store_walk w;
    bool ok = store_walk_begin(&w, view, 0, view->list.count, from, values != NULL, err);
    for (*count = 0; ok && w.row && *count < most;) {
        if (!stored_row_is_removal(w.row)) {
            if (values)
                memcpy((char *)values + *count * value_bytes(view), w.row->values,
                       value_bytes(view));
            rows[(*count)++] = (listed_row){w.key, w.row->facts};
        }
        ok = store_walk_verify(&w, err) && store_walk_next(&w, err);
    }
    return ok;
}
