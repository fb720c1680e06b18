/* The ids that the join has seen lately: a queue in order of arrival, with an index by key. Each is
 * numbered as it comes, and never changes. */
#pragma once

#include "base/error.h"
#include "daemon/journal/joined_label.h"

/* These values are stored. Those below 4 are flags of an impression; older journals also set 2. */
enum {
    SEEN_IMPRESSION = 0,
    SEEN_AFTER_ITS_CLICK = 1,
    SEEN_CLICK_JOINED = 4,
    SEEN_CLICK_FIRST = 5, /* before any impression of its id */
    SEEN_CLICK_LATE = 6,
};

/* Stored as it is. */
typedef struct {
    uint64_t key;
    uint64_t clock;         /* the join's, when the id came */
    uint64_t place_and_how; /* the place, above 4 bits of SEEN_ */
} join_entry;
static_assert(sizeof(join_entry) == 24, "it is stored");

static inline example_place join_entry_place(const join_entry *e) {
    return e->place_and_how >> 4;
}

static inline unsigned join_entry_how(const join_entry *e) {
    return e->place_and_how & 15;
}

#define NOT_SEEN UINT64_MAX

/* Holds the numbers from `first` up to `end`. All zeros is an empty one. */
typedef struct {
    uint64_t first, end;
    join_entry *ring;
    uint32_t *index; /* open addressing, twice the ring's size: a place in the ring plus 1, or 0 */
    size_t capacity;
} join_queue;

void join_queue_free(join_queue *q);

static inline const join_entry *join_queue_at(const join_queue *q, uint64_t number) {
    return &q->ring[number & (q->capacity - 1)];
}

/* The number of the key's entry, or NOT_SEEN. */
uint64_t join_queue_find(const join_queue *q, uint64_t key);

/* The key must be new. */
bool join_queue_add(join_queue *q, join_entry added, error *err);

/* Drops the oldest and the newest, so that the numbers from `first` up to `end` are left. */
void join_queue_keep(join_queue *q, uint64_t first, uint64_t end);
