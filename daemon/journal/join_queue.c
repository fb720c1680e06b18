#include "daemon/journal/join_queue.h"

#include "base/memory.h"

enum { SMALLEST_RING = 1024, LARGEST_RING = 1 << 30 };

void join_queue_free(join_queue *q) {
    free(q->ring);
    free(q->index);
}

static size_t index_mask(const join_queue *q) {
    return 2 * q->capacity - 1;
}

/* The slot that has the key, or else the free one where it belongs. Keys are hashes already. */
static size_t slot_for(const join_queue *q, uint64_t key) {
    size_t slot = key & index_mask(q);
    while (q->index[slot] && q->ring[q->index[slot] - 1].key != key)
        slot = (slot + 1) & index_mask(q);
    return slot;
}

uint64_t join_queue_find(const join_queue *q, uint64_t key) {
    uint32_t entry = q->capacity > 0 ? q->index[slot_for(q, key)] : 0;
    return entry ? q->first + ((entry - 1 - q->first) & (q->capacity - 1)) : NOT_SEEN;
}

static void put(join_queue *q, join_entry added) {
    assert(q->end - q->first < q->capacity);
    size_t place = q->end++ & (q->capacity - 1);
    q->index[slot_for(q, added.key)] = (uint32_t)place + 1;
    q->ring[place] = added;
}

static bool resize(join_queue *q, size_t capacity, error *err) {
    assert((capacity & (capacity - 1)) == 0 && q->end - q->first <= capacity);
    if (capacity > LARGEST_RING)
        return fail(err, ERROR_EXHAUSTED,
                    "the join holds %d ids, which is all it can; shorten feedback.join_window",
                    LARGEST_RING);
    join_queue other = {q->first, q->first, memory_zeroed(capacity, sizeof(join_entry), err),
                        memory_zeroed(2 * capacity, sizeof(uint32_t), err), capacity};
    if (!other.ring || !other.index) {
        join_queue_free(&other);
        return false;
    }
    while (other.end < q->end)
        put(&other, *join_queue_at(q, other.end));
    join_queue_free(q);
    *q = other;
    return true;
}

bool join_queue_add(join_queue *q, join_entry added, error *err) {
    if (q->end - q->first == q->capacity &&
        !resize(q, size_max(2 * q->capacity, SMALLEST_RING), err))
        return false;
    put(q, added);
    return true;
}

/* Later entries move up into the hole, unless that would put them before their own slot. */
static void unindex(join_queue *q, uint64_t number) {
    size_t mask = index_mask(q), hole = slot_for(q, join_queue_at(q, number)->key);
    for (size_t slot = (hole + 1) & mask; q->index[slot]; slot = (slot + 1) & mask) {
        size_t own = q->ring[q->index[slot] - 1].key & mask;
        if (((slot - own) & mask) >= ((slot - hole) & mask)) {
            q->index[hole] = q->index[slot];
            hole = slot;
        }
    }
    q->index[hole] = 0;
}

void join_queue_keep(join_queue *q, uint64_t first, uint64_t end) {
    assert(q->first <= first && first <= end && end <= q->end);
    while (q->end > end)
        unindex(q, --q->end);
    while (q->first < first)
        unindex(q, q->first++);
    error stays_large;
    if (q->capacity > SMALLEST_RING && q->end - q->first < q->capacity / 4)
        resize(q, q->capacity / 2, &stays_large);
}
