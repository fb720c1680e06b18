/* Rewrites a store of format 1, 2 or 3.
 *
 * Their blobs have no checksums, and the table "rows.N" maps an id to its row_facts and floats.
 * From format 2 on, a large commit that was cut short leaves pending rows, which hide those in the
 * tables. The blob "pending" is their count in 8 bytes, and "pending.0" and so on are their bytes,
 * each row a buffered_row. */
#include "base/files.h"
#include "base/log.h"
#include "cache/run_writer.h"
#include "cache/write_buffer.h"

#include <stdio.h>

#define PENDING_BLOB "pending"

enum { PIECE_BYTES = 4096 - 16 };

typedef struct {
    row_store *earlier, *current;
    transaction reading, writing;
    run_writer writer;
    uint32_t table;
    float *values;
} upgrade;

static bool copy_row(void *context, span key, span stored, error *err) {
    upgrade *u = context;
    row_key name = {.table = u->table};
    row_facts facts;
    const segment_name *last = &u->writer.next;
    if (!span_take(&key, &name.id, sizeof name.id) || !span_take(&stored, &facts, sizeof facts) ||
        stored.size != u->earlier->header.shape.floats * sizeof(float) ||
        (last->rows > 0 && !row_key_less((row_key){last->last_id, last->table}, name)))
        return database_fail_damaged(u->earlier->db, err, "a row does not fit table %u", u->table);
    return run_writer_add(&u->writer, name, facts, memcpy(u->values, stored.data, stored.size),
                          err);
}

static bool copy_table(upgrade *u, error *err) {
    char name[32];
    table_handle rows;
    snprintf(name, sizeof name, "rows.%u", u->table);
    return transaction_table(&u->reading, name, true, false, &rows, err) &&
           table_visit(&u->reading, rows, copy_row, u, err);
}

static bool copy_tables(upgrade *u, error *err) {
    u->values = memory_zeroed(u->earlier->header.shape.floats, sizeof(float), err);
    bool ok = u->values && run_writer_begin(&u->writer, u->current, &u->writing, err);
    for (u->table = 0; ok && u->table < u->earlier->header.shape.tables; u->table++)
        ok = copy_table(u, err);
    ok = ok && run_writer_finish(&u->writer, err);
    run_writer_free(&u->writer);
    free(u->values);
    return ok;
}

static bool fail_on_pending_rows(const upgrade *u, error *err) {
    return database_fail_damaged(u->earlier->db, err, "its pending rows do not fit it");
}

static bool read_pending_rows(upgrade *u, write_buffer *b, error *err) {
    span blob;
    uint64_t count = 0;
    if (!row_store_find_blob(u->earlier, &u->reading, PENDING_BLOB, &blob, err))
        return false;
    if (blob.data && !(span_take(&blob, &count, sizeof count) && count < UINT32_MAX))
        return fail_on_pending_rows(u, err);
    if (!write_buffer_reserve(b, count, err))
        return false;
    size_t size = count * buffered_row_size(b->floats);
    for (size_t at = 0; at < size; at += PIECE_BYTES) {
        char name[32];
        snprintf(name, sizeof name, PENDING_BLOB ".%zu", at / PIECE_BYTES);
        if (!row_store_get_blob(u->earlier, &u->reading, name, &blob, err))
            return false;
        if (!span_take(&blob, b->rows + at, size_min(PIECE_BYTES, size - at)))
            return fail_on_pending_rows(u, err);
    }
    return write_buffer_adopt(b, count, u->earlier->header.shape.tables) ||
           fail_on_pending_rows(u, err);
}

/* They become a run above the tables' rows. */
static bool copy_pending_rows(upgrade *u, error *err) {
    write_buffer b = {.floats = u->earlier->header.shape.floats};
    bool ok = run_writer_begin(&u->writer, u->current, &u->writing, err) &&
              read_pending_rows(u, &b, err) && write_buffer_order(&b, err);
    const buffered_row *row = ok ? write_buffer_first_from(&b, (row_key){0}) : NULL;
    while (ok && row) {
        row_key key = {row->id, row->table};
        ok = run_writer_add(&u->writer, key, row->facts, row->removed ? NULL : row->values, err);
        row = write_buffer_first_from(&b, row_key_next(key));
    }
    ok = ok && run_writer_finish(&u->writer, err);
    run_writer_free(&u->writer);
    write_buffer_free(&b);
    return ok;
}

static bool copy_blob(void *context, span name, span blob, error *err) {
    upgrade *u = context;
    return span_is(name, HEADER_BLOB) || span_is(name, PENDING_BLOB) ||
           span_starts_with(name, span_of(PENDING_BLOB ".")) ||
           row_store_put_named(u->current, &u->writing, name, blob, err);
}

static bool write_copy(row_store *earlier, const char *path, error *err) {
    database_remove(path);
    upgrade u = {earlier, .current = row_store_create(path, earlier->header.shape, err)};
    bool ok = u.current && transaction_read(&u.reading, earlier->db, err) &&
              transaction_write(&u.writing, u.current->db, err) && copy_tables(&u, err) &&
              copy_pending_rows(&u, err) &&
              table_visit(&u.reading, earlier->blobs, copy_blob, &u, err);
    ok = transaction_finish(&u.writing, ok, err);
    transaction_end(&u.reading);
    row_store_close(u.current);
    return ok;
}

bool store_upgrade(const char *path, error *err) {
    path_buffer copy;
    if (!path_format(&copy, err, "%s" STORE_UPGRADE_SUFFIX, path))
        return false;
    log_info("rewriting %s in format %d", path, STORE_FORMAT);
    row_store *earlier = row_store_open_to_read(path, err);
    bool ok = earlier && write_copy(earlier, copy.text, err);
    row_store_close(earlier);
    ok = ok && database_rename(copy.text, path, err);
    database_remove(copy.text);
    if (!ok && err->code != CODE_DAMAGED)
        error_add_place(err, "cannot upgrade %s, which needs room for a copy", path);
    return ok;
}
