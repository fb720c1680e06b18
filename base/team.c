#include "base/team.h"

#include <limits.h>

item_range team_share(const team *t, unsigned rank, uint32_t items, uint32_t unit) {
    size_t units = divide_up(items, unit), size = t ? t->size : 1;
    size_t first = rank * (units / size) + size_min(rank, units % size);
    size_t end = first + units / size + (rank < units % size);
    first = size_min(first * unit, items);
    return (item_range){(uint32_t)first, (uint32_t)(size_min(end * unit, items) - first)};
}

void parcels_clear(parcels *p) {
    p->bytes.count = p->sizes.count = 0;
}

void parcels_free(parcels *p) {
    free(p->bytes.items);
    free(p->sizes.items);
    free(p->starts.items);
}

static bool check_size(size_t bytes, error *err) {
    return bytes <= INT_MAX ||
           fail(err, ERROR_INVALID, "ranks can trade 2 GiB at once; lower train.batch_size");
}

void *parcels_add(parcels *p, size_t size, error *err) {
    size_t start = round_up(p->bytes.count, sizeof(uint64_t)), number = p->sizes.count;
    if (!check_size(start + size, err) || !array_reserve(&p->bytes, start + size + 1, err) ||
        !array_reserve(&p->sizes, number + 1, err) || !array_reserve(&p->starts, number + 1, err))
        return NULL;
    p->starts.items[number] = (int)start;
    p->sizes.items[p->sizes.count++] = (int)size;
    p->bytes.count = start + size;
    return p->bytes.items + start;
}

/* What each rank is sent, and room for as many sizes of what comes. */
typedef struct {
    int *sizes, *starts, *coming;
} sending;

static bool begin_sending(const team *t, sending *s, error *err) {
    s->sizes = memory_zeroed(3 * (size_t)t->size, sizeof(int), err);
    if (s->sizes)
        *s = (sending){s->sizes, s->sizes + t->size, s->sizes + 2 * (size_t)t->size};
    return s->sizes != NULL;
}

/* Frees `s`. */
static bool send(const team *t, const void *bytes, sending s, parcels *in, error *err) {
    bool ok = true;
    t->trade_sizes(s.sizes, s.coming);
    parcels_clear(in);
    for (unsigned rank = 0; ok && rank < t->size; rank++)
        ok = parcels_add(in, (size_t)s.coming[rank], err);
    if (ok)
        t->trade(bytes, s.sizes, s.starts, in->bytes.items, in->sizes.items, in->starts.items);
    free(s.sizes);
    return ok;
}

bool team_exchange(const team *t, const parcels *out, parcels *in, error *err) {
    assert(out->sizes.count == t->size);
    sending s;
    if (!begin_sending(t, &s, err))
        return false;
    memcpy(s.sizes, out->sizes.items, t->size * sizeof(int));
    memcpy(s.starts, out->starts.items, t->size * sizeof(int));
    return send(t, out->bytes.items, s, in, err);
}

bool team_gather(const team *t, span own, parcels *in, error *err) {
    sending s;
    if (!check_size(own.size, err) || !begin_sending(t, &s, err))
        return false;
    for (unsigned rank = 0; rank < t->size; rank++)
        s.sizes[rank] = (int)own.size;
    return send(t, own.data, s, in, err);
}

static void add_into_first(const team *t, parcels *p, uint32_t count) {
    float *restrict sums = (float *)p->bytes.items;
    for (unsigned rank = 1; rank < t->size; rank++) {
        const float *restrict more = (const float *)parcel_of(p, rank).data;
        for (uint32_t i = 0; i < count; i++)
            sums[i] += more[i];
    }
}

/* Each rank adds up a share of the values, and then hands that to all. */
bool team_sum(const team *t, float *values, uint32_t count, parcels *scratch, error *err) {
    uint32_t own = team_share(t, t->rank, count, 1).count;
    sending shares;
    if (!check_size(count * sizeof(float), err) || !begin_sending(t, &shares, err))
        return false;
    bool ok = true;
    parcels_clear(scratch);
    for (unsigned rank = 0; ok && rank < t->size; rank++) {
        item_range share = team_share(t, rank, count, 1);
        shares.sizes[rank] = (int)(share.count * sizeof(float));
        shares.starts[rank] = (int)(share.first * sizeof(float));
        ok = parcels_add(scratch, own * sizeof(float), err);
    }
    if (ok) {
        const int *sizes = scratch->sizes.items, *zeros = shares.coming;
        t->trade(values, shares.sizes, shares.starts, scratch->bytes.items, sizes,
                 scratch->starts.items);
        add_into_first(t, scratch, own);
        t->trade(scratch->bytes.items, sizes, zeros, values, shares.sizes, shares.starts);
    }
    free(shares.sizes);
    return ok;
}

typedef struct {
    uint64_t total, least, most;
} spread;

static bool find_spread(const team *t, uint64_t value, spread *found, error *err) {
    parcels all = {0};
    *found = (spread){t ? 0 : value, value, value};
    bool ok = !t || team_gather(t, (span){(const char *)&value, sizeof value}, &all, err);
    for (unsigned rank = 0; ok && t && rank < t->size; rank++) {
        memcpy(&value, parcel_of(&all, rank).data, sizeof value);
        *found = (spread){found->total + value, size_min(found->least, value),
                          size_max(found->most, value)};
    }
    parcels_free(&all);
    return ok;
}

bool team_meet(const team *t, error *err) {
    return team_total(t, &(uint64_t){0}, err);
}

bool team_total(const team *t, uint64_t *value, error *err) {
    spread found;
    bool ok = find_spread(t, *value, &found, err);
    *value = found.total;
    return ok;
}

bool team_least(const team *t, uint64_t *value, error *err) {
    spread found;
    bool ok = find_spread(t, *value, &found, err);
    *value = found.least;
    return ok;
}

bool team_agree(const team *t, uint64_t hash, const char *what, error *err) {
    spread found;
    return find_spread(t, hash, &found, err) &&
           (found.least == found.most ||
            fail(err, ERROR_USAGE,
                 "the ranks differ in %s; to run them as jobs of their own, set CLICKD_MPI=off",
                 what));
}
