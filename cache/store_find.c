/* Looking rows up in a view. Each stage asks for the memory that the next one reads, and runs for
 * all keys before that one starts. */
#include "cache/store_view.h"

enum { LIKELY_BLOCKS = 8 };

typedef struct {
    wanted_row *wanted;
    const segment *segment;
    uint32_t block; /* at first, where the likely ones begin */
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

/* Most ids are hashes or counts, and so lie evenly between the ends of their segment. */
static uint32_t first_likely_block(const viewed_run *run, size_t number, row_key key) {
    uint32_t blocks = run->segments.items[number].blocks;
    uint64_t low = number > run->first_of[key.table] ? run->last_ids.items[number - 1] : 0;
    float share = (float)(int64_t)((key.id - low) / 2) /
                  (float)(int64_t)((run->last_ids.items[number] - low) / 2 | 1);
    size_t end = (size_t)(int)(share * (float)blocks) + LIKELY_BLOCKS / 2;
    return (uint32_t)(size_max(size_min(end, blocks), LIKELY_BLOCKS) - LIKELY_BLOCKS);
}

static uint32_t block_for(const segment *s, uint32_t likely, uint64_t id) {
    const loose_word *fences = (const loose_word *)s->data + likely;
    if (s->blocks < LIKELY_BLOCKS || fences[0] >= id || fences[LIKELY_BLOCKS - 1] < id)
        return segment_block_for(s, id);
    return likely + first_id_from(fences, LIKELY_BLOCKS, id);
}

static void find_segments(search *s, const viewed_run *run) {
    size_t count = s->missing_count;
    s->missing_count = s->probe_count = 0;
    for (size_t i = 0; i < count; i++) {
        wanted_row *wanted = s->missing[i];
        size_t number = viewed_run_segment_from(run, wanted->key);
        if (number == run->first_of[wanted->key.table + 1] || row_key_less(wanted->key, run->from))
            s->missing[s->missing_count++] = wanted;
        else
            s->probes[s->probe_count++] =
                (probe){wanted, &run->segments.items[number],
                        .block = first_likely_block(run, number, wanted->key)};
    }
}

/* Most keys that reach the oldest run are in it, so their fences are asked for at once. */
static void ask_for_filters(const search *s, bool is_oldest) {
    for (const probe *p = s->probes; p < s->probes + s->probe_count; p++)
        prefetch(segment_filter_line(p->segment, p->wanted->key.id));
    for (const probe *p = s->probes; is_oldest && p < s->probes + s->probe_count; p++)
        prefetch_bytes(p->segment->data + p->block * sizeof(uint64_t),
                       LIKELY_BLOCKS * sizeof(uint64_t));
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
        p->block = block_for(p->segment, p->block, p->wanted->key.id);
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

/* A row's check would also pass in a stale page, so the block's is needed too. */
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
