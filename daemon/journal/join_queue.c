#include "daemon/journal/join_queue.h"

#include "base/memory.h"

enum { SMALLEST_RING = 1024, LARGEST_RING = 1 << 30 };

void join_queue_free(join_queue *s) {
    free(s->ring);
    free(s->index);
}

static size_t index_mask(const join_queue *s) {
    return 2 * s->capacity - 1;
}

/* The slot that has the key, or else the free one where it belongs. Keys are hashes already. */
static size_t slot_for(const join_queue *s, uint64_t key) {
    size_t slot = key & index_mask(s);
    while (s->index[slot] && s->ring[s->index[slot] - 1].key != key)
        slot = (slot + 1) & index_mask(s);
    return slot;
}

uint64_t join_queue_find(const join_queue *s, uint64_t key) {
    uint32_t entry = s->capacity > 0 ? s->index[slot_for(s, key)] : 0;
    return entry ? s->first + ((entry - 1 - s->first) & (s->capacity - 1)) : NOT_SEEN;
}

static void put(join_queue *s, join_entry added) {
    size_t place = s->end++ & (s->capacity - 1);
    s->index[slot_for(s, added.key)] = (uint32_t)place + 1;
    s->ring[place] = added;
}

static bool resize(join_queue *s, size_t capacity, error *err) {
    if (capacity > LARGEST_RING)
        return fail(err, ERROR_EXHAUSTED,
                    "the join holds %d ids, which is all it can; shorten feedback.join_window",
                    LARGEST_RING);
    join_queue other = {s->first, s->first, memory_zeroed(capacity, sizeof(join_entry), err),
                        memory_zeroed(2 * capacity, sizeof(uint32_t), err), capacity};
    if (!other.ring || !other.index) {
        join_queue_free(&other);
        return false;
    }
    while (other.end < s->end)
        put(&other, *join_queue_at(s, other.end));
    join_queue_free(s);
    *s = other;
    return true;
}

bool join_queue_add(join_queue *s, join_entry added, error *err) {
    if (s->end - s->first == s->capacity &&
        !resize(s, size_max(2 * s->capacity, SMALLEST_RING), err))
        return false;
    put(s, added);
    return true;
}

/* Later entries move up into the hole, unless that would put them before their own slot. */
static void unindex(join_queue *s, uint64_t number) {
    size_t mask = index_mask(s), hole = slot_for(s, join_queue_at(s, number)->key);
    for (size_t slot = (hole + 1) & mask; s->index[slot]; slot = (slot + 1) & mask) {
        size_t own = s->ring[s->index[slot] - 1].key & mask;
        if (((slot - own) & mask) >= ((slot - hole) & mask)) {
            s->index[hole] = s->index[slot];
            hole = slot;
        }
    }
    s->index[hole] = 0;
}

void join_queue_keep(join_queue *s, uint64_t first, uint64_t end) {
    while (s->end > end)
        unindex(s, --s->end);
    while (s->first < first)
        unindex(s, s->first++);
    error stays_large;
    if (s->capacity > SMALLEST_RING && s->end - s->first < s->capacity / 4)
        resize(s, s->capacity / 2, &stays_large);
}
