/* Lists rows in key order by merging the two buffers and the store, so that the result does not
 * depend on what has been committed. Where several hold a key, the newest counts. */
#include "cache/internal.h"

enum { LIVE, SEALED, STORED, SOURCES };
enum { STORED_AT_ONCE = 128 };

/* A source's next row. */
typedef struct {
    listed_row row;
    bool ended, removed;
} head;

typedef struct {
    row_tiers *tiers;
    head heads[SOURCES];
    transaction view;
    listed_row stored[STORED_AT_ONCE];
    size_t stored_count, stored_used;
} merge;

static bool next_stored(merge *m, row_key from, error *err) {
    if (m->stored_used == m->stored_count) {
        m->stored_used = 0;
        if (!row_store_list(m->tiers->store, &m->view, from, m->stored, STORED_AT_ONCE,
                            &m->stored_count, err))
            return false;
    }
    m->heads[STORED] =
        m->stored_count > 0 ? (head){.row = m->stored[m->stored_used++]} : (head){.ended = true};
    return true;
}

static bool advance(merge *m, int source, row_key from, error *err) {
    if (source == STORED)
        return next_stored(m, from, err);
    const write_buffer *b = source == LIVE ? &m->tiers->live : &m->tiers->sealed;
    bool is_in_use = source == LIVE || m->tiers->has_sealed;
    const buffered_row *row = is_in_use ? write_buffer_first_from(b, from) : NULL;
    m->heads[source] = row ? (head){{{row->id, row->table}, row->facts}, .removed = row->removed}
                           : (head){.ended = true};
    return true;
}

/* The newest source with the least key, or SOURCES at the end. */
static int least(const merge *m) {
    int found = SOURCES;
    for (int source = 0; source < SOURCES; source++)
        if (!m->heads[source].ended &&
            (found == SOURCES || row_key_less(m->heads[source].row.key, m->heads[found].row.key)))
            found = source;
    return found;
}

static bool pass_key(merge *m, row_key key, error *err) {
    for (int source = 0; source < SOURCES; source++)
        if (!m->heads[source].ended && row_key_equal(m->heads[source].row.key, key) &&
            !advance(m, source, row_key_next(key), err))
            return false;
    return true;
}

static bool begin(merge *m, row_key from, error *err) {
    row_tiers *tiers = m->tiers;
    bool ok = write_buffer_order(&tiers->live, err) &&
              (!tiers->has_sealed || write_buffer_order(&tiers->sealed, err)) &&
              transaction_read(&m->view, row_store_database(tiers->store), err);
    for (int source = 0; ok && source < SOURCES; source++)
        ok = advance(m, source, from, err);
    return ok;
}

bool row_tiers_list(row_tiers *tiers, row_key from, listed_row *rows, size_t most, size_t *count,
                    error *err) {
    merge m = {.tiers = tiers};
    pthread_mutex_lock(&tiers->listing_lock);
    bool ok = begin(&m, from, err);
    for (*count = 0; ok && *count < most;) {
        int source = least(&m);
        if (source == SOURCES)
            break;
        const head *h = &m.heads[source];
        if (!h->removed)
            rows[(*count)++] = h->row;
        tiers->removals_passed += h->removed && source == LIVE;
        ok = pass_key(&m, h->row.key, err);
    }
    transaction_end(&m.view);
    pthread_mutex_unlock(&tiers->listing_lock);
    return ok;
}
