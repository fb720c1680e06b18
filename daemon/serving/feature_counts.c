#include "daemon/serving/feature_counts.h"

#include <stdatomic.h>

enum { CACHE_LINE = 64 };

typedef struct {
    _Atomic uint64_t of[TALLY_KINDS];
} shared_tally;

struct feature_counts {
    const model_settings *settings;
    char apart[CACHE_LINE]; /* from the block before it, which may be another lane's */
    shared_tally tallies[];
};

feature_counts *feature_counts_create(const model_settings *settings, error *err) {
    size_t size = sizeof(feature_counts) + settings->features.count * sizeof(shared_tally);
    feature_counts *c = memory_zeroed(1, size + CACHE_LINE, err);
    if (c)
        c->settings = settings;
    return c;
}

/* With one writer, a load and a store do what a locked addition would. */
static void add(feature_counts *c, const feature_settings *f, tally_kind kind, uint64_t amount) {
    _Atomic uint64_t *count = &c->tallies[f - c->settings->features.items].of[kind];
    atomic_store_explicit(count, atomic_load_explicit(count, memory_order_relaxed) + amount,
                          memory_order_relaxed);
}

void feature_counts_add_numbers(feature_counts *c, const encoder *e, uint32_t candidates) {
    for (size_t i = 0; candidates > 0 && i < c->settings->numbers.count; i++) {
        const feature_settings *f = c->settings->numbers.items[i];
        add(c, f, TALLY_VALUES, candidates);
        add(c, f, TALLY_MISSING, encoder_missing_numbers(e, f, candidates));
    }
}

/* By field. A batch has fewer than 2^32 ids. */
typedef struct {
    uint32_t missing[MOST_FEATURES], ids[MOST_FEATURES], unknown[MOST_FEATURES];
} field_sums;

/* This loop becomes vector instructions. Returns whether each cell has exactly one id. */
static bool sum_lengths(const uint32_t *restrict cells, size_t first, size_t end,
                        field_sums *restrict sums) {
    uint32_t uneven = 0;
    for (size_t place = first; place < end; place++) {
        uint32_t length = cells[place + 1] - cells[place];
        sums->ids[place] += length;
        sums->missing[place] += length == 0;
        uneven |= length ^ 1;
    }
    return !uneven;
}

static void sum_cells(const uint32_t *cells, size_t first, size_t end, id_lookups lookups,
                      field_sums *restrict sums) {
    bool one_each = sum_lengths(cells, first, end, sums);
    if (lookups.all_found)
        return;
    const uint32_t *key = lookups.keys + cells[first];
    for (size_t place = first; one_each && place < end; place++)
        sums->unknown[place] += !lookups.found[*key++];
    for (size_t place = first; !one_each && place < end; place++)
        for (; key < lookups.keys + cells[place + 1]; key++)
            sums->unknown[place] += !lookups.found[*key];
}

void feature_counts_add_ids(feature_counts *c, const batch *b, id_lookups lookups) {
    field_sums sums;
    memset(sums.missing, 0, b->fields * sizeof(uint32_t));
    memset(sums.ids, 0, b->fields * sizeof(uint32_t));
    memset(sums.unknown, 0, b->fields * sizeof(uint32_t));
    sum_cells(b->offsets.items, 0, b->shared_fields, lookups, &sums);
    for (size_t at = 0; at < b->count; at++)
        sum_cells(b->offsets.items + at * b->fields, b->shared_fields, b->fields, lookups, &sums);
    for (uint32_t place = 0; place < b->fields; place++) {
        const feature_settings *f = c->settings->fields.items[place];
        uint64_t times = place < b->shared_fields ? b->count : 1;
        if (f->bucket_of) {
            f = f->bucket_of; /* whose values count among the numbers */
        } else {
            add(c, f, TALLY_VALUES, b->count);
            add(c, f, TALLY_MISSING, times * sums.missing[place]);
        }
        add(c, f, TALLY_IDS, times * sums.ids[place]);
        add(c, f, TALLY_UNKNOWN_IDS, times * sums.unknown[place]);
    }
}

void feature_counts_read(const feature_counts *c, feature_tally *tallies) {
    for (size_t i = 0; i < c->settings->features.count; i++)
        for (size_t kind = 0; kind < TALLY_KINDS; kind++)
            tallies[i].of[kind] +=
                atomic_load_explicit(&c->tallies[i].of[kind], memory_order_relaxed);
}
