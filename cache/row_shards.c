#include "cache/row_shards.h"

#include "cache/write_buffer.h"

enum { BYTES_AT_ONCE = 1 << 20 };

bool row_shards_count(const store_view *view, uint32_t table, uint64_t *count, error *err) {
    return store_view_count(view, table, count, err) &&
           team_total(row_store_team(view->store), count, err);
}

typedef struct {
    const store_view *view;
    const team *ranks;
    size_t floats, row_size, most;
    listed_row *listed;
    float *values;
    span *left; /* by rank, of what it has sent */
    parcels out, in;
} merger;

/* Lists this rank's next rows of the table, and agrees on an id up to which all have listed all. */
static bool list_next(merger *m, row_key from, size_t *count, uint64_t *last_id, error *err) {
    if (!store_view_list(m->view, from, m->listed, m->values, m->most, count, err))
        return false;
    bool has_more = *count == m->most && m->listed[*count - 1].key.table == from.table;
    *last_id = has_more ? m->listed[*count - 1].key.id : UINT64_MAX;
    if (!team_least(m->ranks, last_id, err))
        return false;
    while (*count > 0 && row_key_less((row_key){*last_id, from.table}, m->listed[*count - 1].key))
        --*count;
    return true;
}

static bool send_to_leader(merger *m, size_t count, error *err) {
    parcels_clear(&m->out);
    char *bytes = parcels_add(&m->out, count * m->row_size, err);
    bool ok = bytes != NULL;
    for (size_t i = 0; ok && i < count; i++) {
        buffered_row *row = (buffered_row *)(bytes + i * m->row_size);
        row->id = m->listed[i].key.id;
        row->facts = m->listed[i].facts;
        memcpy(row->values, m->values + i * m->floats, m->floats * sizeof(float));
    }
    for (unsigned rank = 1; ok && rank < m->ranks->size; rank++)
        ok = parcels_add(&m->out, 0, err);
    return ok && team_exchange(m->ranks, &m->out, &m->in, err);
}

static const buffered_row *first_of(const span *rows) {
    return (const buffered_row *)rows->data;
}

static bool visit_in_order(merger *m, row_visitor *visit, void *context, error *err) {
    for (unsigned rank = 0; rank < m->ranks->size; rank++)
        m->left[rank] = parcel_of(&m->in, rank);
    for (;;) {
        span *next = NULL;
        for (span *rows = m->left; rows < m->left + m->ranks->size; rows++)
            if (rows->size > 0 && (!next || first_of(rows)->id < first_of(next)->id))
                next = rows;
        if (!next)
            return true;
        const buffered_row *row = first_of(next);
        *next = span_after(*next, m->row_size);
        if (!visit(context, row->id, row->facts, row->values, err))
            return false;
    }
}

bool row_shards_visit(const store_view *view, uint32_t table, row_visitor *visit, void *context,
                      error *err) {
    merger m = {view, row_store_team(view->store), .floats = row_store_shape(view->store).floats};
    if (!m.ranks)
        return store_view_visit(view, table, visit, context, err);
    m.row_size = buffered_row_size((uint32_t)m.floats);
    m.most = divide_up(BYTES_AT_ONCE, m.row_size);
    m.listed = memory_zeroed(m.most, sizeof *m.listed, err);
    m.left = memory_zeroed(m.ranks->size, sizeof *m.left, err);
    m.values = memory_zeroed(m.most, m.floats * sizeof(float), err);
    bool ok = m.listed && m.left && m.values;
    uint64_t last_id = 0;
    for (row_key from = {0, table}; ok && last_id < UINT64_MAX; from.id = last_id + 1) {
        size_t count;
        ok = list_next(&m, from, &count, &last_id, err) && send_to_leader(&m, count, err) &&
             visit_in_order(&m, visit, context, err);
    }
    free(m.listed);
    free(m.values);
    free(m.left);
    parcels_free(&m.out);
    parcels_free(&m.in);
    return ok;
}
