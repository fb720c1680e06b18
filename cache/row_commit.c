/* Committing: the changed rows are sealed, and written as one run of the store. */
#include "cache/internal.h"

#include "cache/run_merge.h"
#include "cache/run_writer.h"

/* Sealed slots come to the host in pieces that stay in the processor's cache. */
enum { BYTES_READ_AT_ONCE = 128 << 10, MOST_READ_AT_ONCE = 1024 };

static uint32_t rows_read_at_once(const row_tiers *tiers) {
    return (uint32_t)size_min(divide_up(BYTES_READ_AT_ONCE, tiers->floats * sizeof(float)),
                              MOST_READ_AT_ONCE);
}

static bool slot_reader_begin(slot_reader *r, const row_tiers *tiers, error *err) {
    size_t count = rows_read_at_once(tiers);
    return transfer_begin(&r->slots, r->stream, transfer_room(count), err) &&
           transfer_begin(&r->rows, r->stream, transfer_room(count * tiers->floats), err);
}

bool slot_reader_init(slot_reader *r, const row_tiers *tiers, error *err) {
    r->stream = tiers->device->stream_create(tiers->device, 1, err);
    return r->stream && slot_reader_begin(r, tiers, err);
}

void slot_reader_free(slot_reader *r, const backend *device) {
    if (r->stream)
        device->stream_destroy(r->stream);
    transfer_free(&r->slots, device);
    transfer_free(&r->rows, device);
}

void row_tiers_seal(row_tiers *tiers) {
    pthread_rwlock_wrlock(&tiers->lock);
    assert(!tiers->has_sealed && changed_count(&tiers->sealed) == 0);
    changed_rows empty = tiers->sealed;
    tiers->sealed = tiers->live;
    tiers->live = empty;
    slot_notes_seal(cache_index_notes(tiers->index));
    tiers->has_sealed = true;
    tiers->seals++;
    tiers->removals_passed = 0;
    pthread_rwlock_unlock(&tiers->lock);
}

typedef struct {
    row_tiers *tiers;
    run_writer writer;
    const numbered_row_key *buffered, *buffered_end; /* in key order: those yet to be written */
} sealed_writer;

static row_key key_of(numbered_row_key numbered) {
    return (row_key){numbered.id, numbered.table};
}

static bool write_buffered(sealed_writer *w, error *err) {
    const buffered_row *row = write_buffer_row(&w->tiers->sealed.buffer, w->buffered->number);
    return run_writer_add(&w->writer, key_of(*w->buffered++), row->facts,
                          row->removed ? NULL : row->values, err);
}

/* Writes the buffer's rows that come before it, too. */
static bool write_slot(sealed_writer *w, row_key key, row_facts facts, const float *values,
                       error *err) {
    while (w->buffered < w->buffered_end && row_key_less(key_of(*w->buffered), key))
        if (!write_buffered(w, err))
            return false;
    return run_writer_add(&w->writer, key, facts, values, err);
}

static bool write_slots(sealed_writer *w, const numbered_row_key *keys, uint32_t count,
                        error *err) {
    row_tiers *tiers = w->tiers;
    slot_reader *r = &tiers->committing;
    row_facts facts[MOST_READ_AT_ONCE];
    if (!slot_reader_begin(r, tiers, err))
        return false;
    mirrored slots = transfer_take(&r->slots, count);
    mirrored rows = transfer_take(&r->rows, (size_t)count * tiers->floats);
    for (uint32_t i = 0; i < count; i++)
        ((uint32_t *)slots.host)[i] = keys[i].number;
    transfer_upload(&r->slots, r->stream);
    row_tiers_copy_slots(tiers, r->stream,
                         &(copy_rows_args){tiers->slots, tiers->slot_stride, slots.device,
                                           rows.device, tiers->floats, .count = count,
                                           .width = tiers->floats});
    transfer_download(&r->rows, r->stream);
    cache_index_get_facts(tiers->index, slots.host, count, facts);
    bool ok = tiers->device->synchronize(r->stream, err);
    for (size_t i = 0; ok && i < count; i++)
        ok = write_slot(w, key_of(keys[i]), facts[i], (float *)rows.host + i * tiers->floats, err);
    return ok;
}

/* A slot that the buffer hides has been unpinned, and may hold another key's row by now. */
static size_t drop_hidden(numbered_row_key *slots, size_t count, const sealed_writer *w) {
    const numbered_row_key *buffered = w->buffered;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        while (buffered < w->buffered_end && row_key_less(key_of(*buffered), key_of(slots[i])))
            buffered++;
        if (buffered == w->buffered_end || !row_key_equal(key_of(*buffered), key_of(slots[i])))
            slots[kept++] = slots[i];
    }
    return kept;
}

/* `sorted` has room for all sealed rows. */
static bool write_in_order(sealed_writer *w, numbered_row_key *sorted, error *err) {
    const changed_rows *sealed = &w->tiers->sealed;
    numbered_row_key *buffered = sorted + sealed->slots.count;
    for (uint32_t i = 0; i < sealed->buffer.count; i++) {
        const buffered_row *row = write_buffer_row(&sealed->buffer, i);
        buffered[i] = (numbered_row_key){row->id, row->table, i};
    }
    w->buffered = buffered;
    w->buffered_end = buffered + sealed->buffer.count;
    bool ok = key_sort(buffered, buffered, sealed->buffer.count, err) &&
              key_sort(sealed->slots.items, sorted, sealed->slots.count, err);
    size_t count = ok ? drop_hidden(sorted, sealed->slots.count, w) : 0;
    for (size_t first = 0, most = rows_read_at_once(w->tiers); ok && first < count; first += most)
        ok = write_slots(w, sorted + first, (uint32_t)size_min(count - first, most), err);
    while (ok && w->buffered < w->buffered_end)
        ok = write_buffered(w, err);
    return ok;
}

bool row_tiers_write_sealed(row_tiers *tiers, transaction *t, error *err) {
    assert(tiers->has_sealed);
    sealed_writer w = {.tiers = tiers};
    numbered_row_key *sorted = memory_zeroed(changed_count(&tiers->sealed), sizeof *sorted, err);
    *t = (transaction){0};
    bool ok = sorted && run_merge_make_room(tiers->store, err) &&
              transaction_write(t, row_store_database(tiers->store), err) &&
              run_writer_begin(&w.writer, tiers->store, t, err) &&
              write_in_order(&w, sorted, err) && run_writer_finish(&w.writer, err);
    run_writer_free(&w.writer);
    free(sorted);
    return ok;
}

static void drop_sealed(row_tiers *tiers) {
    pthread_mutex_lock(&tiers->listing_lock);
    pthread_rwlock_wrlock(&tiers->lock);
    tiers->has_sealed = cache_index_notes(tiers->index)->has_sealed = false;
    pthread_rwlock_unlock(&tiers->lock);
    pthread_mutex_unlock(&tiers->listing_lock);
    tiers->sealed.slots.count = 0;
    key_order_clear(&tiers->sealed.slot_order);
    write_buffer_clear(&tiers->sealed.buffer);
}

bool row_tiers_end_commit(row_tiers *tiers, error *err) {
    assert(tiers->has_sealed);
    if (!store_view_renew(tiers->store, err))
        return false;
    run_merge_note_commit(tiers->store, changed_count(&tiers->sealed));
    drop_sealed(tiers);
    return true;
}
