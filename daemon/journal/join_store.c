#include "daemon/journal/join_store.h"

#include "base/memory.h"
#include "daemon/journal/internal.h"

#define STATE_KEY span_of("join")

typedef struct {
    uint64_t number; /* of the next one in the file */
    join_queue *seen;
} loading;

static bool load_piece(void *context, span key, span piece, error *err) {
    (void)key;
    loading *l = context;
    for (join_entry s; span_take(&piece, &s, sizeof s);)
        if (l->number++ >= l->seen->first && !join_queue_add(l->seen, s, err))
            return false;
    return true;
}

bool join_store_load(journal *j, join_state *state, join_queue *seen, error *err) {
    transaction t = {0};
    span stored = {0};
    bool ok = transaction_read(&t, j->db, err) && table_get(&t, j->state, STATE_KEY, &stored, err);
    *state = (join_state){0};
    if (stored.data)
        memcpy(state, stored.data, size_min(stored.size, sizeof *state));
    seen->first = seen->end = state->remembered_from;
    ok = ok &&
         table_visit(&t, j->join_entries, load_piece, &(loading){state->stored_from, seen}, err);
    transaction_end(&t);
    return ok && (seen->end == state->end ||
                  fail_damaged(err, "%s is damaged: it lacks some of the join's ids",
                               database_path(j->db)));
}

static bool add_piece(journal_change *c, const join_queue *seen, uint64_t first, error *err) {
    char *place = table_reserve(&c->t, c->journal->join_entries, numbered_key(&first),
                                (seen->end - first) * sizeof(join_entry), true, err);
    for (uint64_t number = first; place && number < seen->end; number++)
        place = mempcpy(place, join_queue_at(seen, number), sizeof(join_entry));
    return place != NULL;
}

static bool drop_pieces(journal_change *c, join_state *state, error *err) {
    while (state->stored_from < state->remembered_from) {
        span piece, key = numbered_key(&state->stored_from);
        if (!table_get(&c->t, c->journal->join_entries, key, &piece, err))
            return false;
        uint64_t end = state->stored_from + piece.size / sizeof(join_entry);
        if (end > state->remembered_from)
            break;
        if (!table_delete(&c->t, c->journal->join_entries, key, err))
            return false;
        state->stored_from = end;
    }
    return true;
}

/* Time alone is not worth a sync: a restart that sets the clock back only lengthens windows. */
bool join_store_save(journal_change *c, const join_state *before, join_state *state,
                     const join_queue *seen, error *err) {
    if (memcmp(before, state, offsetof(join_state, clock)) == 0)
        return true;
    return (state->end == before->end || add_piece(c, seen, before->end, err)) &&
           drop_pieces(c, state, err) &&
           table_put(&c->t, c->journal->state, STATE_KEY, (span){(char *)state, sizeof *state},
                     err);
}
