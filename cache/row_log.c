#include "cache/row_log.h"

#include "base/clock.h"
#include "cache/internal.h"
#include "cache/store_walk.h"

enum { STORED_AT_ONCE = 1024 };

static void reset_log(row_tiers *tiers, size_t most_rows) {
    pthread_rwlock_wrlock(&tiers->lock);
    write_buffer earlier = tiers->log.rows;
    tiers->log.rows = (write_buffer){.floats = tiers->floats};
    tiers->log.most_rows = most_rows;
    tiers->log.since = 0;
    pthread_rwlock_unlock(&tiers->lock);
    write_buffer_free(&earlier);
}

void row_log_start(row_tiers *tiers, size_t bytes) {
    reset_log(tiers, bytes / write_buffer_row_bytes(tiers->floats));
}

void row_log_stop(row_tiers *tiers) {
    reset_log(tiers, 0);
}

static bool make_room(write_buffer *b, size_t more, error *err) {
    size_t needed = b->count + more;
    return write_buffer_reserve(b, needed <= b->capacity ? needed : needed + needed / 2, err);
}

bool row_log_make_room(row_tiers *tiers, size_t more) {
    change_log *log = &tiers->log;
    error ignored; /* the log's reader starts afresh, and learning goes on */
    if (log->most_rows == 0)
        return false;
    if (log->rows.count > log->most_rows || !make_room(&log->rows, more, &ignored))
        log->most_rows = 0;
    log->since = log->since ? log->since : clock_wall_ms();
    return log->most_rows > 0;
}

bool row_log_take(row_tiers *tiers, write_buffer *changes, uint64_t *since, locked_action action) {
    assert(changes->count == 0);
    change_log *log = &tiers->log;
    pthread_rwlock_wrlock(&tiers->lock);
    bool is_whole = log->most_rows > 0;
    if (is_whole) {
        write_buffer empty = *changes;
        *changes = log->rows;
        *since = log->since;
        log->since = 0;
        log->rows = empty;
        log->rows.floats = tiers->floats;
        action.run(action.context);
    }
    pthread_rwlock_unlock(&tiers->lock);
    return is_whole;
}

typedef struct {
    listed_row listed[STORED_AT_ONCE];
    bool changed[STORED_AT_ONCE];
    size_t count;
    float values[];
} stretch;

/* The sealed rows stay meanwhile, so a row that changed since the view still counts as changed. */
static bool read_stretch(row_tiers *tiers, row_key from, stretch *s, error *err) {
    pthread_mutex_lock(&tiers->listing_lock);
    store_view *view = store_view_share(tiers->store);
    bool ok = store_view_list(view, from, s->listed, s->values, STORED_AT_ONCE, &s->count, err);
    store_view_release(view);
    pthread_rwlock_rdlock(&tiers->lock);
    for (size_t i = 0; ok && i < s->count; i++)
        s->changed[i] = row_tiers_has_changed(tiers, s->listed[i].key);
    pthread_rwlock_unlock(&tiers->lock);
    pthread_mutex_unlock(&tiers->listing_lock);
    return ok;
}

bool row_log_read_stored(row_tiers *tiers, row_key *from, write_buffer *rows, bool *ended,
                         error *err) {
    stretch *s = memory_zeroed(1, sizeof *s + STORED_AT_ONCE * sizeof(float) * tiers->floats, err);
    bool ok = s && read_stretch(tiers, *from, s, err) && make_room(rows, s->count, err);
    for (size_t i = 0; ok && i < s->count; i++) {
        const listed_row *row = &s->listed[i];
        write_buffer_put(rows, &row->key, &row->facts, s->values + i * tiers->floats,
                         &s->changed[i], 1);
        *from = row_key_next(row->key);
    }
    *ended = ok && s->count < STORED_AT_ONCE;
    free(s);
    return ok;
}
