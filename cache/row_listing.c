/* Lists rows in key order by merging the changed rows and the store, so that the result does not
 * depend on what has been committed. Where several sources hold a key, the first counts. */
#include "cache/internal.h"
#include "cache/store_walk.h"

enum { LIVE_BUFFER, LIVE_SLOTS, SEALED_BUFFER, SEALED_SLOTS, STORED, SOURCES };

/* A source's next row. A slot's facts are read only once it is known that nothing hides it. */
typedef struct {
    listed_row row;
    uint32_t slot;
    bool ended, removed;
} head;

typedef struct {
    row_tiers *tiers;
    head heads[SOURCES];
    store_walk walk;
} merge;

static head first_buffered(const changed_rows *changed, row_key from) {
    const buffered_row *row = write_buffer_first_from(&changed->buffer, from);
    return row ? (head){{{row->id, row->table}, row->facts}, NO_SLOT, .removed = row->removed}
               : (head){.ended = true};
}

static head first_in_slots(const changed_rows *changed, row_key from) {
    size_t number;
    if (!key_order_first_from(&changed->slot_order, from, &number))
        return (head){.ended = true};
    numbered_row_key key = changed->slots.items[number];
    return (head){.row.key = {key.id, key.table}, .slot = key.number};
}

static bool next_stored(merge *m, row_key from, error *err) {
    store_walk *w = &m->walk;
    if (w->row && row_key_less(w->key, from) && !store_walk_next(w, err))
        return false;
    m->heads[STORED] =
        w->row ? (head){{w->key, w->row->facts}, NO_SLOT, .removed = stored_row_is_removal(w->row)}
               : (head){.ended = true};
    return !w->row || store_walk_verify(w, err);
}

static bool advance(merge *m, int source, row_key from, error *err) {
    if (source == STORED)
        return next_stored(m, from, err);
    const changed_rows *changed = source <= LIVE_SLOTS ? &m->tiers->live : &m->tiers->sealed;
    if (source > LIVE_SLOTS && !m->tiers->has_sealed)
        m->heads[source] = (head){.ended = true};
    else if (source == LIVE_SLOTS || source == SEALED_SLOTS)
        m->heads[source] = first_in_slots(changed, from);
    else
        m->heads[source] = first_buffered(changed, from);
    return true;
}

/* The first source with the least key, or SOURCES at the end. */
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

static bool put_in_order(changed_rows *changed, error *err) {
    key_order *order = &changed->slot_order;
    while (order->nodes.count < changed->slots.count) {
        numbered_row_key key = changed->slots.items[order->nodes.count];
        if (!key_order_add(order, (row_key){key.id, key.table}, err))
            return false;
    }
    return write_buffer_order(&changed->buffer, err);
}

static bool begin(merge *m, const store_view *view, row_key from, error *err) {
    row_tiers *tiers = m->tiers;
    bool ok = put_in_order(&tiers->live, err) &&
              (!tiers->has_sealed || put_in_order(&tiers->sealed, err)) &&
              store_walk_begin(&m->walk, view, 0, view->list.count, from, false, err);
    for (int source = 0; ok && source < SOURCES; source++)
        ok = advance(m, source, from, err);
    return ok;
}

bool row_tiers_list(row_tiers *tiers, row_key from, listed_row *rows, size_t most, size_t *count,
                    error *err) {
    merge m = {.tiers = tiers};
    pthread_mutex_lock(&tiers->listing_lock);
    store_view *view = store_view_share(tiers->store);
    bool ok = begin(&m, view, from, err);
    for (*count = 0; ok && *count < most;) {
        int source = least(&m);
        if (source == SOURCES)
            break;
        head *h = &m.heads[source];
        if (h->slot != NO_SLOT)
            cache_index_get_facts(tiers->index, &h->slot, 1, &h->row.facts);
        if (!h->removed)
            rows[(*count)++] = h->row;
        tiers->removals_passed += h->removed && source == LIVE_BUFFER;
        ok = pass_key(&m, h->row.key, err);
    }
    store_view_release(view);
    pthread_mutex_unlock(&tiers->listing_lock);
    return ok;
}
