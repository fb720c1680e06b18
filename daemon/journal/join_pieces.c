#include "daemon/journal/join_pieces.h"

#include "daemon/journal/internal.h"

bool join_piece_add(journal_change *c, const join_queue *seen, uint64_t first, error *err) {
    assert(seen->first <= first && first < seen->end);
    size_t size = (seen->end - first) * sizeof(join_entry);
    char *start = table_reserve(&c->t, c->journal->tables[TABLE_PIECES], numbered_key(&first),
                                size + sizeof(uint64_t), true, err);
    if (!start)
        return false;
    char *place = start;
    for (uint64_t number = first; number < seen->end; number++)
        place = mempcpy(place, join_queue_at(seen, number), sizeof(join_entry));
    uint64_t checksum = journal_checksum(TABLE_PIECES, numbered_key(&first), (span){start, size});
    memcpy(place, &checksum, sizeof checksum);
    return true;
}

/* A piece from before format 6 is whole entries, with no checksum after them. */
static bool take_checksum(uint64_t first, span *piece) {
    uint64_t checksum;
    size_t rest = piece->size % sizeof(join_entry);
    if (rest != sizeof checksum)
        return rest == 0;
    piece->size -= sizeof checksum;
    memcpy(&checksum, piece->data + piece->size, sizeof checksum);
    return checksum == journal_checksum(TABLE_PIECES, numbered_key(&first), *piece);
}

bool join_piece_get(journal *j, transaction *t, uint64_t first, span *entries, error *err) {
    return table_get(t, j->tables[TABLE_PIECES], numbered_key(&first), entries, err) &&
           ((entries->size >= sizeof(join_entry) && take_checksum(first, entries)) ||
            journal_refuse_table(j, TABLE_PIECES, err));
}

/* The join works from its copy in memory, so only the size of a piece matters here. */
bool join_pieces_drop(journal_change *c, uint64_t *first, uint64_t end, error *err) {
    table_handle table = c->journal->tables[TABLE_PIECES];
    while (*first < end) {
        span piece;
        if (!table_get(&c->t, table, numbered_key(first), &piece, err))
            return false;
        uint64_t count = piece.size / sizeof(join_entry);
        if (count == 0)
            return journal_refuse_table(c->journal, TABLE_PIECES, err);
        if (*first + count > end)
            break;
        if (!table_delete(&c->t, table, numbered_key(first), err))
            return false;
        *first += count;
    }
    return true;
}
