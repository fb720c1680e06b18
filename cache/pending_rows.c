/* The blob "pending" is how many rows there are, in 8 bytes. "pending.0" and so on are their bytes,
 * as buffered_row has them, in pieces that fill one page: larger ones would need adjacent free
 * pages, and make the file grow. */
#include "cache/pending_rows.h"

#include "base/memory.h"

#include <stdio.h>

#define COUNT_BLOB "pending"

enum { PIECE_BYTES = 4096 - 16 };

typedef struct {
    char text[32];
} piece_name;

static piece_name name_at(size_t offset) {
    piece_name name;
    snprintf(name.text, sizeof name.text, COUNT_BLOB ".%zu", offset / PIECE_BYTES);
    return name;
}

static bool refuse_damaged(const row_store *store, error *err) {
    return fail_damaged(err, "%s is damaged: its pending rows do not fit it",
                        database_path(row_store_database(store)));
}

bool pending_rows_remove(const row_store *store, transaction *t, error *err) {
    bool found, ok = row_store_remove_blob(store, t, COUNT_BLOB, &found, err);
    for (size_t at = 0; ok && found; at += PIECE_BYTES)
        ok = row_store_remove_blob(store, t, name_at(at).text, &found, err);
    return ok;
}

bool pending_rows_put(const row_store *store, transaction *t, const write_buffer *b, error *err) {
    uint64_t count = b->count;
    size_t size = b->count * buffered_row_size(b->floats);
    bool ok = pending_rows_remove(store, t, err) &&
              row_store_put_blob(store, t, COUNT_BLOB, numbered_key(&count), err);
    for (size_t at = 0; ok && at < size; at += PIECE_BYTES)
        ok = row_store_put_blob(store, t, name_at(at).text,
                                (span){b->rows + at, size_min(PIECE_BYTES, size - at)}, err);
    return ok;
}

bool pending_rows_count(const row_store *store, transaction *t, uint64_t *count, error *err) {
    span blob;
    *count = 0;
    return row_store_find_blob(store, t, COUNT_BLOB, &blob, err) &&
           (!blob.data || (span_take(&blob, count, sizeof *count) && *count < UINT32_MAX) ||
            refuse_damaged(store, err));
}

bool pending_rows_get(const row_store *store, transaction *t, write_buffer *b, error *err) {
    assert(b->count == 0 && b->floats == row_store_shape(store).floats);
    uint64_t count;
    if (!pending_rows_count(store, t, &count, err) || !write_buffer_reserve(b, count, err))
        return false;
    size_t size = count * buffered_row_size(b->floats);
    for (size_t at = 0; at < size; at += PIECE_BYTES) {
        span piece;
        if (!row_store_get_blob(store, t, name_at(at).text, &piece, err))
            return false;
        if (!span_take(&piece, b->rows + at, size_min(PIECE_BYTES, size - at)))
            return refuse_damaged(store, err);
    }
    return write_buffer_adopt(b, count, row_store_shape(store).tables) ||
           refuse_damaged(store, err);
}
