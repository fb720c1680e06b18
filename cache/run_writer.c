#include "cache/run_writer.h"

#include "base/memory.h"
#include "base/threads/priority.h"

/* Small transactions stay in the processor's cache, but each of a lasting file waits for the disk.
 */
enum { SCRATCH_BYTES_AT_ONCE = 2 << 20, LASTING_BYTES_AT_ONCE = 16 << 20 };

size_t run_bytes_at_once(const row_store *store) {
    return database_is_scratch(store->db) ? SCRATCH_BYTES_AT_ONCE : LASTING_BYTES_AT_ONCE;
}

bool run_writer_resume(run_writer *w, const row_store *store, transaction *t, const run_list *list,
                       size_t place, error *err) {
    assert(place < list->count);
    const segment_form *form = &store->form;
    *w = (run_writer){store, t, *list, &w->list.runs[place], .next.run = list->runs[place].number};
    w->blocks = memory_zeroed(form->most_rows / form->block_rows, form->block_bytes, err);
    return w->blocks != NULL;
}

bool run_writer_begin(run_writer *w, const row_store *store, transaction *t, error *err) {
    run_list list;
    w->blocks = NULL;
    return run_list_get(store, t, &list, err) && run_list_add(store, t, &list, err) &&
           run_writer_resume(w, store, t, &list, 0, err);
}

void run_writer_free(run_writer *w) {
    free(w->blocks);
}

bool run_writer_end_segment(run_writer *w, error *err) {
    if (w->next.rows == 0)
        return true;
    segment s = segment_named(&w->store->form, w->next);
    segment_key key = segment_key_of(w->next);
    char *out = table_reserve(w->writing, w->store->segments, (span){key.bytes, sizeof key}, s.size,
                              false, err);
    if (!out)
        return false;
    priority_give_way();
    segment_write(&s, &w->store->form, w->blocks, out);
    w->run->rows += s.rows;
    w->run->seed_sum += s.seed;
    w->uncommitted += s.size;
    w->next.rows = w->block = w->place = 0;
    return true;
}

/* Enters the key, and returns the place for its row. */
static stored_row *next_row(run_writer *w, row_key key, error *err) {
    const segment_form *form = &w->store->form;
    assert(key.table < w->store->header.shape.tables);
    assert(w->next.rows == 0 || key.table != w->next.table || key.id > w->next.last_id);
    if ((key.table != w->next.table || w->next.rows == form->most_rows) &&
        !run_writer_end_segment(w, err))
        return NULL;
    if (w->place == form->block_rows) {
        w->block++;
        w->place = 0;
    }
    char *block = w->blocks + (size_t)w->block * form->block_bytes;
    *(loose_word *)(block + block_id_offset(w->place)) = key.id;
    w->next = (segment_name){w->next.run, key.id, key.table, w->next.rows + 1};
    return (stored_row *)(block + block_row_offset(form, w->place++));
}

bool run_writer_copy(run_writer *w, row_key key, const stored_row *row, error *err) {
    stored_row *copy = next_row(w, key, err);
    return copy && memcpy(copy, row, w->store->form.row_bytes);
}

bool run_writer_add(run_writer *w, row_key key, row_facts facts, const float *values, error *err) {
    const segment_form *form = &w->store->form;
    stored_row *row = next_row(w, key, err);
    if (!row)
        return false;
    if (values) {
        row->facts = facts;
        memcpy(row->values, values, form->row_bytes - sizeof *row);
    } else {
        memset(row, 0, form->row_bytes);
    }
    stored_row_finish(row, form, key, !values);
    if (w->uncommitted < run_bytes_at_once(w->store))
        return true;
    w->uncommitted = 0;
    return transaction_finish(w->writing, true, err) &&
           transaction_write(w->writing, w->store->db, err);
}

bool run_writer_finish(run_writer *w, error *err) {
    if (!run_writer_end_segment(w, err))
        return false;
    if (w->run->rows == 0 && w->run->inputs == 0)
        run_list_drop(&w->list, (size_t)(w->run - w->list.runs), 1);
    return run_list_put(w->store, w->writing, &w->list, err);
}
