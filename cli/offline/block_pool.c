#include "cli/offline/block_pool.h"

#include <assert.h>

/* What a rank sends: this header, and then the arrays, those of 8 bytes an item first. */
typedef struct {
    uint64_t bad_rows, has_ended, has_id_weights;
    uint32_t count, ids;
} block_header;
static_assert(sizeof(block_header) == 32, "ranks send it as its bytes");

enum { GROUPS, IDS, OFFSETS, NUMBERS, LABELS, WEIGHTS, ID_WEIGHTS, ARRAYS };

typedef struct {
    size_t of[ARRAYS], all;
} array_sizes;

void block_pool_free(block_pool *p) {
    free(p->has_ended.items);
    parcels_free(&p->out);
    parcels_free(&p->in);
}

uint32_t block_pool_quota(const block_pool *p, const team *ranks, uint32_t most) {
    assert(p->ended_count == 0 || p->has_ended.capacity >= ranks->size);
    unsigned place = ranks->rank;
    if (p->ended_count > 0 && p->has_ended.items[ranks->rank])
        return 0;
    for (unsigned rank = 0; p->ended_count > 0 && rank < ranks->rank; rank++)
        place -= p->has_ended.items[rank];
    return team_share(&(team){.size = ranks->size - p->ended_count}, place, most, 1).count;
}

static array_sizes sizes_of(block_header h, const pooled_block *block) {
    const batch *b = block->examples;
    size_t count = h.count;
    array_sizes sizes = {.of = {[GROUPS] = block->groups ? count * sizeof(uint64_t) : 0,
                                [IDS] = h.ids * sizeof(uint64_t),
                                [OFFSETS] = count ? (count * b->fields + 1) * sizeof(uint32_t) : 0,
                                [NUMBERS] = count * b->numbers_per_example * sizeof(float),
                                [LABELS] = count * sizeof(float),
                                [WEIGHTS] = count * sizeof(float),
                                [ID_WEIGHTS] = h.has_id_weights ? h.ids * sizeof(float) : 0}};
    for (int i = 0; i < ARRAYS; i++)
        sizes.all += sizes.of[i];
    return sizes;
}

static bool pack(block_pool *p, const pooled_block *block, error *err) {
    const batch *b = block->examples;
    block_header h = {block->bad_rows, block->has_ended, b->has_id_weights, b->count,
                      (uint32_t)batch_id_count(b)};
    array_sizes sizes = sizes_of(h, block);
    const void *arrays[ARRAYS] = {block->groups ? block->groups->items : NULL,
                                  b->ids.items,
                                  b->offsets.items,
                                  b->numbers.items,
                                  b->labels.items,
                                  b->weights.items,
                                  b->id_weights.items};
    parcels_clear(&p->out);
    char *out = parcels_add(&p->out, sizeof h + sizes.all, err);
    if (!out)
        return false;
    out = mempcpy(out, &h, sizeof h);
    for (int i = 0; i < ARRAYS; i++)
        if (arrays[i])
            out = mempcpy(out, arrays[i], sizes.of[i]);
    return true;
}

static bool append(pooled_block *block, const block_header *h, error *err) {
    array_sizes sizes = sizes_of(*h, block);
    char *arrays[ARRAYS] = {(char *)(h + 1)};
    for (int i = 1; i < ARRAYS; i++)
        arrays[i] = arrays[i - 1] + sizes.of[i - 1];
    batch *all = block->examples;
    if (block->groups && h->count > 0) {
        if (!array_reserve(block->groups, (size_t)all->count + h->count, err))
            return false;
        memcpy(block->groups->items + all->count, arrays[GROUPS], sizes.of[GROUPS]);
    }
    batch sent = {.ids.items = (uint64_t *)arrays[IDS],
                  .offsets.items = (uint32_t *)arrays[OFFSETS],
                  .numbers.items = (float *)arrays[NUMBERS],
                  .labels.items = (float *)arrays[LABELS],
                  .weights.items = (float *)arrays[WEIGHTS],
                  .id_weights.items = (float *)arrays[ID_WEIGHTS],
                  .has_id_weights = h->has_id_weights};
    block->bad_rows += h->bad_rows;
    return batch_append(all, &sent, 0, h->count, err);
}

bool block_pool_join(block_pool *p, const team *ranks, pooled_block *block, error *err) {
    block->has_ended |= p->ended_count > 0 && p->has_ended.items[ranks->rank];
    if (!array_reserve(&p->has_ended, ranks->size, err) || !pack(p, block, err) ||
        !team_gather(ranks, parcel_of(&p->out, 0), &p->in, err))
        return false;
    block->examples->count = p->ended_count = 0;
    block->bad_rows = 0;
    for (unsigned rank = 0; rank < ranks->size; rank++) {
        const block_header *h = (const block_header *)parcel_of(&p->in, rank).data;
        assert(parcel_of(&p->in, rank).size >= sizeof *h);
        p->has_ended.items[rank] = h->has_ended;
        p->ended_count += h->has_ended;
        p->own_first = rank == ranks->rank ? block->examples->count : p->own_first;
        if (!append(block, h, err))
            return false;
    }
    block->has_ended = p->ended_count == ranks->size;
    return true;
}
