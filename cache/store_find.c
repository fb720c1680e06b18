/* Looking rows up in a view. Each stage asks for the memory that the next one reads, and runs for
 * all keys before that one starts. */
#include "cache/store_view.h"

typedef struct {
    wanted_row *wanted;
    const segment *segment;
    uint32_t block;
    const stored_row *row;
} probe;

typedef struct {
    const store_view *view;
    const segment_form *form;
    probe probes[MOST_KEYS_AT_ONCE]; /* the keys that the run at hand may hold */
    size_t probe_count;
    wanted_row *missing[MOST_KEYS_AT_ONCE]; /* and those that it does not */
    size_t missing_count;
} search;

static void find_segments(search *s, const viewed_run *run) {
    size_t count = s->missing_count;
    s->missing_count = s->probe_count = 0;
    for (size_t i = 0; i < count; i++) {
        wanted_row *wanted = s->missing[i];
        size_t number = viewed_run_segment_from(run, wanted->key);
        if (number == run->first_of[wanted->key.table + 1] || row_key_less(wanted->key, run->from))
            s->missing[s->missing_count++] = wanted;
        else
            s->probes[s->probe_count++] = (probe){wanted, .segment = &run->segments.items[number]};
    }
}

/* Most keys that reach the oldest run are in it, so their fences are asked for at once. */
static void ask_for_filters(const search *s, bool is_oldest) {
    for (const probe *p = s->probes; p < s->probes + s->probe_count; p++)
        prefetch(segment_filter_line(p->segment, p->wanted->key.id));
    for (const probe *p = s->probes; is_oldest && p < s->probes + s->probe_count; p++)
        for (size_t at = 0; at < p->segment->lines_at; at += CACHE_LINE)
            prefetch_far(p->segment->data + at);
}

static bool pass_filters(search *s, error *err) {
    size_t count = s->probe_count;
    s->probe_count = 0;
    for (const probe *p = s->probes; p < s->probes + count; p++) {
        filter_answer answer = segment_filter_ask(p->segment, p->wanted->key.id);
        if (answer == FILTER_DAMAGED)
            return store_view_fail_damaged(s->view, p->wanted->key.table, err);
        if (answer == FILTER_NO)
            s->missing[s->missing_count++] = p->wanted;
        else
            s->probes[s->probe_count++] = *p;
    }
    return true;
}

static void find_blocks(search *s) {
    for (probe *p = s->probes; p < s->probes + s->probe_count; p++)
        p->block = segment_block_for(p->segment, p->wanted->key.id);
    for (const probe *p = s->probes; p < s->probes + s->probe_count; p++)
        prefetch_bytes(segment_block(p->segment, s->form, p->block), block_row_offset(s->form, 0));
}

static void find_rows(search *s) {
    for (probe *p = s->probes; p < s->probes + s->probe_count; p++) {
        const char *block = segment_block(p->segment, s->form, p->block);
        const loose_word *ids = (const loose_word *)(block + block_id_offset(0));
        uint64_t id = p->wanted->key.id;
        uint32_t place = first_id_from(ids, segment_block_rows(p->segment, s->form, p->block), id);
        const char *row = block + block_row_offset(s->form, place);
        p->row = ids[place] == id ? (const stored_row *)row : NULL;
        prefetch_bytes(row, s->form->row_bytes);
    }
}

static bool take_rows(search *s, error *err) {
    for (const probe *p = s->probes; p < s->probes + s->probe_count; p++) {
        wanted_row *wanted = p->wanted;
        if (!segment_block_is_sound(p->segment, s->form, p->block) ||
            (p->row && !stored_row_is_sound(p->row, s->form, wanted->key)))
            return store_view_fail_damaged(s->view, wanted->key.table, err);
        if (!p->row) {
            s->missing[s->missing_count++] = wanted;
        } else if (!stored_row_is_removal(p->row)) {
            wanted->found = true;
            wanted->facts = p->row->facts;
            if (wanted->values)
                memcpy(wanted->values, p->row->values, s->form->row_bytes - sizeof(stored_row));
        }
    }
    return true;
}

bool store_view_find(const store_view *view, wanted_row *const *rows, size_t count, error *err) {
    assert(count <= MOST_KEYS_AT_ONCE);
    search s;
    s.view = view;
    s.form = &view->store->form;
    for (s.missing_count = 0; s.missing_count < count; s.missing_count++) {
        assert(rows[s.missing_count]->key.table < view->store->header.shape.tables);
        s.missing[s.missing_count] = rows[s.missing_count];
        rows[s.missing_count]->found = false;
    }
    for (size_t i = 0; i < view->list.count && s.missing_count > 0; i++) {
        find_segments(&s, &view->runs[i]);
        ask_for_filters(&s, i + 1 == view->list.count);
        if (!pass_filters(&s, err))
            return false;
        find_blocks(&s);
        find_rows(&s);
        if (!take_rows(&s, err))
            return false;
    }
    return true;
}
