/* A key can live in one bucket only, so a lookup reads two adjacent cache lines and never probes.
 *
 * Each use heats an entry. A newcomer starts cold and takes a cold way of its bucket, so a scan of
 * rare ids churns only those. The bucket cools by one when it has no cold way, and now and then
 * besides. Without that, and without a random choice among the cold ways, newcomers could evict
 * each other for ever beside rows that nobody asks for any more.
 *
 * The buckets in use double as keys come, a few at a time, so a small model touches little memory.
 */
#include "cache/cache_index.h"

#include "base/memory.h"
#include "base/prefetch.h"

#include <stdatomic.h>

enum { WAYS = INDEX_WAYS, HOTTEST = 15, BUCKETS_PER_LISTING = 4096 };

/* The average for one bucket. A lower number follows a change sooner, but costs hits otherwise. */
enum { MISSES_PER_COOLING = 32 };

/* With 2.5 keys for each bucket, one bucket in 1,000 has more than it can hold. */
enum { LEAST_FIRST_BUCKETS = 1024, KEYS_PER_TWO_BUCKETS = 5, SPLITS_AT_ONCE = 2 };

/* In place of a table: the way has a slot, but its key has moved on. */
enum { VACATED = UINT16_MAX };

typedef struct {
    uint64_t ids[WAYS];
    uint32_t slots[WAYS];
    uint16_t tables[WAYS]; /* the table plus 1; 0 for a way that was never used */
    atomic_uchar heat[WAYS];
    uint8_t absent; /* a bit for each way */
} bucket;
static_assert(sizeof(bucket) == 128, "a bucket is two cache lines");

/* Slots are handed out in order, so a cache that is mostly empty touches little memory. */
struct cache_index {
    bucket *buckets;
    size_t most_buckets, slots_used;
    index_shape shape;
    uint64_t draws, departures;
    slot_notes notes;
    void *unaligned_buckets;

    uint32_t *unsent; /* NULL unless a card has a copy */
    bool *is_unsent;  /* by bucket */
    atomic_size_t unsent_count;
};

size_t cache_index_slot_bytes(void) {
    return sizeof(bucket) / WAYS + sizeof(slot_note);
}

cache_index *cache_index_create(size_t slots, error *err) {
    cache_index *index = memory_zeroed(1, sizeof *index, err);
    if (!index)
        return NULL;
    size_t buckets = size_max(size_min(slots, UINT32_MAX - 1) / WAYS, 1), doublings = 0;
    while (buckets >> (doublings + 1) >= LEAST_FIRST_BUCKETS)
        doublings++;
    index->shape.first_buckets = index->shape.doubled = (uint32_t)(buckets >> doublings);
    index->most_buckets = (size_t)index->shape.first_buckets << doublings;
    index->notes.period = 1;
    index->notes.items = memory_zeroed(index->most_buckets * WAYS, sizeof(slot_note), err);
    char *block = memory_zeroed(index->most_buckets + 1, sizeof(bucket), err);
    index->unaligned_buckets = block;
    if (!index->notes.items || !block) {
        cache_index_destroy(index);
        return NULL;
    }
    index->buckets = (bucket *)(block + sizeof(bucket) - (uintptr_t)block % sizeof(bucket));
    return index;
}

void cache_index_destroy(cache_index *index) {
    if (!index)
        return;
    free(index->unaligned_buckets);
    free(index->notes.items);
    free(index->unsent);
    free(index->is_unsent);
    free(index);
}

size_t cache_index_capacity(const cache_index *index) {
    return index->most_buckets * WAYS;
}

size_t cache_index_size(const cache_index *index) {
    return index->slots_used;
}

index_shape cache_index_shape(const cache_index *index) {
    return index->shape;
}

uint64_t cache_index_departures(const cache_index *index) {
    return index->departures;
}

slot_notes *cache_index_notes(cache_index *index) {
    return &index->notes;
}

static bucket *bucket_of(const cache_index *index, row_key key) {
    return &index->buckets[index_bucket_number(index->shape, row_key_hash(key))];
}

static bool has_row(const bucket *b, unsigned way) {
    return b->tables[way] != 0 && b->tables[way] != VACATED && !(b->absent >> way & 1);
}

static void note_unsent(cache_index *index, const bucket *b) {
    size_t number = (size_t)(b - index->buckets);
    if (!index->unsent || index->is_unsent[number])
        return;
    index->is_unsent[number] = true;
    index->unsent[index->unsent_count++] = (uint32_t)number;
}

/* Call before a way's key goes, or loses its row. */
static void note_row_gone(cache_index *index, const bucket *b, unsigned way) {
    if (!has_row(b, way))
        return;
    index->departures++;
    note_unsent(index, b);
}

/* A way that a key has just entered counts as absent until this is called. */
static uint32_t give_row(cache_index *index, bucket *b, unsigned way) {
    if (index->unsent && b->absent >> way & 1)
        note_unsent(index, b);
    b->absent &= ~(1U << way);
    return b->slots[way];
}

/* WAYS when the key is not there. All ways are compared, since no branch could predict the one. */
static unsigned way_of(const bucket *b, row_key key) {
    unsigned matches = 1U << WAYS;
    for (unsigned way = 0; way < WAYS; way++)
        matches |= (unsigned)(b->ids[way] == key.id) << way;
    while (matches != 1U << WAYS && b->tables[__builtin_ctz(matches)] != key.table + 1)
        matches &= matches - 1;
    return (unsigned)__builtin_ctz(matches);
}

static unsigned heat_of(const bucket *b, unsigned way) {
    return atomic_load_explicit(&b->heat[way], memory_order_relaxed);
}

static void set_heat(bucket *b, unsigned way, unsigned heat) {
    assert(way < WAYS && heat <= HOTTEST);
    atomic_store_explicit(&b->heat[way], (unsigned char)heat, memory_order_relaxed);
}

/* Finds the buckets of up to a burst of keys from `first` on, and asks for them. */
static void fetch_buckets(const cache_index *index, const row_key *keys, size_t first, size_t count,
                          bucket **buckets) {
    size_t burst = first < count ? size_min(PREFETCH_BURST, count - first) : 0;
    for (size_t i = 0; i < burst; i++)
        buckets[i] = bucket_of(index, keys[first + i]);
    for (size_t i = 0; i < burst; i++) {
        prefetch_far(buckets[i]->ids);
        prefetch_far(buckets[i]->slots);
    }
}

void cache_index_prefetch(const cache_index *index, const row_key *keys, size_t count) {
    bucket *buckets[PREFETCH_BURST];
    for (size_t first = 0; first < count; first += PREFETCH_BURST)
        fetch_buckets(index, keys, first, count, buckets);
}

static void keep_ways(bucket *b, unsigned kept) {
    for (unsigned way = 0; way < WAYS; way++)
        b->tables[way] = kept >> way & 1 ? b->tables[way] : 0;
}

/* Keys keep their slots. A vacated way may go to either side. */
static void split_bucket(cache_index *index) {
    bucket *from = &index->buckets[index->shape.split], *to = from + index->shape.doubled;
    unsigned moved = 0;
    for (unsigned way = 0; way < WAYS; way++) {
        uint64_t hash = row_key_hash((row_key){from->ids[way], from->tables[way] - 1U});
        moved |= (unsigned)((hash & (index->shape.doubled_mask + 1)) != 0) << way;
    }
    keep_ways(memcpy(to, from, sizeof *to), moved);
    keep_ways(from, ~moved);
    note_unsent(index, from);
    note_unsent(index, to);
    if (++index->shape.split < index->shape.doubled)
        return;
    index->shape.split = 0;
    index->shape.doubled *= 2;
    index->shape.doubled_mask = 2 * index->shape.doubled_mask + 1;
}

static bool is_crowded(const cache_index *index) {
    return index->shape.doubled < index->most_buckets &&
           2 * index->slots_used >= (size_t)KEYS_PER_TWO_BUCKETS * index->shape.doubled;
}

static bucket *bucket_to_write(cache_index *index, row_key key) {
    for (int i = 0; i < SPLITS_AT_ONCE && is_crowded(index); i++)
        split_bucket(index);
    return bucket_of(index, key);
}

/* Racing readers may lose a count. The hottest rows are not written at all: their count goes to
 * `spare`, which needs no branch. */
static cache_entry find_in(bucket *b, row_key key, bool as_use) {
    unsigned way = way_of(b, key);
    if (way == WAYS)
        return (cache_entry){0};
    atomic_uchar spare;
    atomic_uchar *places[] = {&spare, &b->heat[way]};
    unsigned heat = heat_of(b, way);
    atomic_store_explicit(places[as_use & (heat < HOTTEST)], (unsigned char)(heat + 1),
                          memory_order_relaxed);
    return (cache_entry){b->slots[way], true, b->absent >> way & 1};
}

void cache_index_find(cache_index *index, const row_key *keys, size_t count, bool as_use,
                      cache_entry *entries) {
    bucket *buckets[2][PREFETCH_BURST];
    fetch_buckets(index, keys, 0, count, buckets[0]);
    for (size_t first = 0, turn = 0; first < count; first += PREFETCH_BURST, turn ^= 1) {
        fetch_buckets(index, keys, first + PREFETCH_BURST, count, buckets[turn ^ 1]);
        for (size_t i = first; i < size_min(first + PREFETCH_BURST, count); i++)
            entries[i] = find_in(buckets[turn][i - first], keys[i], as_use);
    }
}

bool cache_index_is_pinned(const cache_index *index, row_key key) {
    const bucket *b = bucket_of(index, key);
    unsigned way = way_of(b, key);
    return way < WAYS && slot_is_pinned(&index->notes, b->slots[way]);
}

/* The first of `ways` from `start` on that is not pinned, or WAYS. */
static unsigned unpinned_way_from(const cache_index *index, const bucket *b, unsigned ways,
                                  unsigned start) {
    for (unsigned left = (ways | ways << WAYS) >> start & UINT8_MAX; left; left &= left - 1) {
        unsigned way = (start + (unsigned)__builtin_ctz(left)) % WAYS;
        if (!slot_is_pinned(&index->notes, b->slots[way]))
            return way;
    }
    return WAYS;
}

static unsigned ways_of_heat(const bucket *b, unsigned heat) {
    unsigned ways = 0;
    for (unsigned way = 0; way < WAYS; way++)
        ways |= (unsigned)(heat_of(b, way) == heat) << way;
    return ways;
}

/* The cold ways of a full bucket are those that an eviction will ask about. */
void cache_index_prefetch_pins(const cache_index *index, const row_key *keys, size_t count) {
    if (!index->notes.has_changed && !index->notes.has_sealed)
        return;
    for (size_t i = 0; i < count; i++) {
        const bucket *b = bucket_of(index, keys[i]);
        unsigned used = 0;
        for (unsigned way = 0; way < WAYS; way++)
            used += b->tables[way] != 0;
        for (unsigned ways = used == WAYS ? ways_of_heat(b, 0) : 0; ways; ways &= ways - 1)
            prefetch(&index->notes.items[b->slots[__builtin_ctz(ways)]].changed_in);
    }
}

static void cool(bucket *b) {
    for (unsigned way = 0; way < WAYS; way++)
        set_heat(b, way, size_max(heat_of(b, way), 1) - 1);
}

/* A way that holds no key, or WAYS. A vacated one comes first, since its slot is in use already. */
static unsigned free_way(cache_index *index, bucket *b) {
    unsigned vacated = 0, unused = 0;
    for (unsigned way = 0; way < WAYS; way++) {
        vacated |= (unsigned)(b->tables[way] == VACATED) << way;
        unused |= (unsigned)(b->tables[way] == 0) << way;
    }
    unsigned way = unpinned_way_from(index, b, vacated, 0);
    if (way < WAYS || !unused)
        return way;
    assert(index->slots_used < cache_index_capacity(index));
    way = (unsigned)__builtin_ctz(unused);
    b->slots[way] = (uint32_t)index->slots_used++;
    return way;
}

/* Evicts the coldest key that is no hotter than `heat`. WAYS if there is none. */
static unsigned evict(cache_index *index, bucket *b, unsigned heat) {
    uint64_t random = hash_mix(++index->draws);
    unsigned way = WAYS;
    for (unsigned most = 0; way == WAYS && most <= heat; most++)
        way = unpinned_way_from(index, b, ways_of_heat(b, most), random % WAYS);
    if (way == WAYS || random / WAYS % MISSES_PER_COOLING == 0)
        cool(b);
    return way;
}

static unsigned enter(cache_index *index, bucket *b, row_key key, unsigned heat) {
    assert(key.table + 1 < VACATED);
    unsigned way = free_way(index, b);
    way = way < WAYS ? way : evict(index, b, heat);
    if (way < WAYS) {
        note_row_gone(index, b, way);
        b->absent |= 1U << way;
        b->ids[way] = key.id;
        b->tables[way] = (uint16_t)(key.table + 1);
        set_heat(b, way, heat);
    }
    return way;
}

bool cache_index_offer(cache_index *index, row_key key, bool absent) {
    bucket *b = bucket_to_write(index, key);
    unsigned way = way_of(b, key) < WAYS ? WAYS : enter(index, b, key, 0);
    if (way < WAYS && !absent)
        give_row(index, b, way);
    return way < WAYS;
}

/* The key's way, if its slot may be written. A sealed way keeps its slot for the commit, and loses
 * its key, whose heat is handed on. */
static unsigned writable_way(cache_index *index, bucket *b, row_key key, unsigned *heat) {
    unsigned way = way_of(b, key);
    *heat = 0;
    if (way == WAYS || !slot_is_sealed(&index->notes, b->slots[way]))
        return way;
    *heat = heat_of(b, way);
    note_row_gone(index, b, way);
    b->tables[way] = VACATED;
    return WAYS;
}

uint32_t cache_index_change(cache_index *index, row_key key, bool *was_changed) {
    bucket *b = bucket_to_write(index, key);
    unsigned heat, way = writable_way(index, b, key, &heat);
    way = way < WAYS ? way : enter(index, b, key, heat);
    *was_changed = way < WAYS && slot_is_changed(&index->notes, b->slots[way]);
    if (way == WAYS)
        return NO_SLOT;
    slot_note_changed(&index->notes, b->slots[way]);
    return give_row(index, b, way);
}

uint32_t cache_index_rewrite(cache_index *index, row_key key) {
    bucket *b = bucket_to_write(index, key);
    unsigned heat, way = writable_way(index, b, key, &heat);
    if (way == WAYS)
        return NO_SLOT;
    assert(!slot_is_changed(&index->notes, b->slots[way]));
    return give_row(index, b, way);
}

void cache_index_note_absent(cache_index *index, row_key key) {
    bucket *b = bucket_to_write(index, key);
    unsigned way = way_of(b, key);
    if (way == WAYS)
        return;
    note_row_gone(index, b, way);
    b->absent |= 1U << way;
    slot_note_unchanged(&index->notes, b->slots[way]);
}

void cache_index_get_facts(const cache_index *index, const uint32_t *slots, size_t count,
                           row_facts *facts) {
    for (size_t i = 0; i < count; i++)
        facts[i] = slots[i] != NO_SLOT ? index->notes.items[slots[i]].facts : (row_facts){0};
}

void cache_index_set_facts(cache_index *index, const uint32_t *slots, size_t count,
                           const row_facts *facts) {
    for (size_t i = 0; i < count; i++)
        if (slots[i] != NO_SLOT)
            index->notes.items[slots[i]].facts = facts[i];
}

bool cache_index_list_unsent(cache_index *index, error *err) {
    index->is_unsent = memory_zeroed(index->most_buckets, sizeof(bool), err);
    index->unsent =
        index->is_unsent ? memory_zeroed(index->most_buckets, sizeof(uint32_t), err) : NULL;
    for (size_t i = 0; i < index->shape.doubled + index->shape.split; i++)
        note_unsent(index, &index->buckets[i]);
    return index->unsent != NULL;
}

size_t cache_index_unsent(const cache_index *index) {
    return index->unsent_count;
}

void cache_index_read_unsent(const cache_index *index, size_t count, uint32_t *numbers,
                             index_bucket *buckets) {
    memcpy(numbers, index->unsent + index->unsent_count - count, count * sizeof *numbers);
    for (size_t i = 0; i < count; i++) {
        const bucket *b = &index->buckets[numbers[i]];
        memcpy(buckets[i].ids, b->ids, sizeof b->ids);
        memcpy(buckets[i].slots, b->slots, sizeof b->slots);
        for (unsigned way = 0; way < WAYS; way++)
            buckets[i].tables[way] = has_row(b, way) ? b->tables[way] : 0;
    }
}

void cache_index_note_sent(cache_index *index, size_t count) {
    for (size_t i = index->unsent_count - count, end = i + count; i < end; i++)
        index->is_unsent[index->unsent[i]] = false;
    index->unsent_count -= count;
}

bool cache_index_list(const cache_index *index, size_t *position, row_key *keys, size_t most,
                      size_t *count) {
    assert(most >= WAYS);
    size_t buckets = index->shape.doubled + index->shape.split;
    size_t end = size_min(*position + BUCKETS_PER_LISTING, buckets);
    for (*count = 0; *position < end && *count + WAYS <= most; ++*position) {
        const bucket *b = &index->buckets[*position];
        for (unsigned way = 0; way < WAYS; way++)
            if (has_row(b, way))
                keys[(*count)++] = (row_key){b->ids[way], b->tables[way] - 1U};
    }
    return *position < buckets;
}
