#include "model/scoring/sharding.h"

#include "cache/row_shards.h"

#include <assert.h>

static void free_lists(key_lists *lists) {
    free(lists->keys.items);
    free(lists->starts.items);
}

void sharding_free(sharding *s, const backend *device) {
    free(s->first_keys.items);
    free_lists(&s->lent);
    free_lists(&s->borrowed);
    free(s->by_key.items);
    free(s->unsorted.items);
    parcels_free(&s->out);
    parcels_free(&s->in);
    transfer_free(&s->on_host, device);
}

/* A counting sort, which keeps the order within each owner's keys. */
static void sort_by_owner(sharding *s, batch_index *index, const batch *b) {
    size_t count = index->keys.count;
    uint32_t *next = s->first_keys.items + 1, *numbers = s->by_key.items;
    memset(s->first_keys.items, 0, (s->ranks->size + 2) * sizeof *next);
    for (size_t i = 0; i < count; i++) {
        s->unsorted.items[i] = index->keys.items[i];
        numbers[i] = row_owner(s->ranks, index->keys.items[i]);
        next[numbers[i] + 1]++;
    }
    for (unsigned rank = 1; rank < s->ranks->size; rank++)
        next[rank] += next[rank - 1];
    for (size_t i = 0; i < count; i++) {
        numbers[i] = next[numbers[i]]++;
        index->keys.items[numbers[i]] = s->unsorted.items[i];
    }
    batch_index_renumber(index, b, numbers);
}

/* Flags the keys of a rank's examples with its number plus 1. */
static void flag_used(sharding *s, const batch_index *index, const batch *b, unsigned rank) {
    item_range share = team_share(s->ranks, rank, s->examples, s->unit);
    const uint32_t *offsets = b->offsets.items + (size_t)share.first * b->fields;
    for (uint32_t i = offsets[0]; i < offsets[(size_t)share.count * b->fields]; i++)
        s->by_key.items[index->numbers.items[i]] = rank + 1;
}

/* Adds the next rank's stretch: the owner's keys that flag_used has flagged for the user. */
static bool list_used(sharding *s, key_lists *lists, unsigned owner, unsigned user, error *err) {
    item_range keys = owner == user ? (item_range){0} : sharding_keys_of(s, owner);
    if (!array_reserve(&lists->keys, lists->keys.count + keys.count + 1, err) ||
        !array_reserve(&lists->starts, s->ranks->size + 1, err))
        return false;
    lists->starts.items[lists->starts.count++] = (uint32_t)lists->keys.count;
    for (uint32_t key = keys.first; key < keys.first + keys.count; key++) {
        lists->keys.items[lists->keys.count] = key;
        lists->keys.count += s->by_key.items[key] == user + 1;
    }
    lists->starts.items[lists->starts.count] = (uint32_t)lists->keys.count;
    return true;
}

bool sharding_plan(sharding *s, batch_index *index, const batch *b, uint32_t unit, error *err) {
    unsigned size = s->ranks->size, own = s->ranks->rank;
    size_t count = index->keys.count;
    if (!array_reserve(&s->first_keys, size + 2, err) ||
        !array_reserve(&s->by_key, count + 1, err) || !array_reserve(&s->unsorted, count, err))
        return false;
    s->examples = b->count;
    s->unit = unit;
    sort_by_owner(s, index, b);
    memset(s->by_key.items, 0, count * sizeof(uint32_t));
    s->lent.keys.count = s->lent.starts.count = 0;
    s->borrowed.keys.count = s->borrowed.starts.count = 0;
    bool ok = true;
    for (unsigned user = 0; ok && user < size; user++) {
        flag_used(s, index, b, user);
        ok = list_used(s, &s->lent, own, user, err);
        for (unsigned owner = 0; ok && user == own && owner < size; owner++)
            ok = list_used(s, &s->borrowed, owner, own, err);
    }
    return ok;
}

/* Waits for the values, and returns them in host memory. On the CPU they are not copied. */
static float *bring_to_host(sharding *s, const backend *device, float *values, size_t count,
                            error *err) {
    if (!device->synchronize(s->stream, err))
        return NULL;
    if (device->shares_host_memory)
        return values;
    if (!transfer_begin(&s->on_host, s->stream, transfer_room(count + 1), err))
        return NULL;
    device->download(s->stream, s->on_host.host, values, count * sizeof(float));
    return device->synchronize(s->stream, err) ? (float *)s->on_host.host : NULL;
}

static void put_back(sharding *s, const backend *device, float *values, size_t count) {
    if (!device->shares_host_memory)
        device->upload(s->stream, values, s->on_host.host, count * sizeof(float));
}

static size_t floats_of(const sharding *s, key_matrix m) {
    return s->first_keys.items[s->ranks->size] * m.stride;
}

/* Sends each rank the rows of its stretch, with the same tail after them. */
static bool send_rows(sharding *s, const key_lists *lists, const float *values, key_matrix m,
                      span tail, error *err) {
    size_t row_bytes = m.width * sizeof(float);
    parcels_clear(&s->out);
    for (unsigned rank = 0; rank < s->ranks->size; rank++) {
        const uint32_t *bounds = lists->starts.items + rank;
        char *out = parcels_add(&s->out, (bounds[1] - bounds[0]) * row_bytes + tail.size, err);
        if (!out)
            return false;
        for (uint32_t i = bounds[0]; i < bounds[1]; i++)
            out = mempcpy(out, values + lists->keys.items[i] * m.stride, row_bytes);
        if (tail.size > 0)
            memcpy(out, tail.data, tail.size);
    }
    return team_exchange(s->ranks, &s->out, &s->in, err);
}

bool sharding_lend_rows(sharding *s, key_matrix rows, bool *found, error *err) {
    item_range own = sharding_keys_of(s, s->ranks->rank);
    float *values = bring_to_host(s, rows.device, rows.values, floats_of(s, rows), err);
    span own_found = {(const char *)(found + own.first), own.count};
    if (!values || !send_rows(s, &s->lent, values, rows, own_found, err))
        return false;
    for (unsigned rank = 0; rank < s->ranks->size; rank++) {
        span in = parcel_of(&s->in, rank);
        const uint32_t *bounds = s->borrowed.starts.items + rank;
        for (uint32_t i = bounds[0]; i < bounds[1]; i++)
            span_take(&in, values + s->borrowed.keys.items[i] * rows.stride,
                      rows.width * sizeof(float));
        span_take(&in, found + sharding_keys_of(s, rank).first, in.size);
    }
    put_back(s, rows.device, rows.values, floats_of(s, rows));
    return true;
}

static double squares_of(const float *values, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (double)values[i] * values[i];
    return sum;
}

static bool total_squares(sharding *s, double own, double *total, error *err) {
    if (!team_gather(s->ranks, (span){(const char *)&own, sizeof own}, &s->in, err))
        return false;
    for (unsigned rank = 0; rank < s->ranks->size; rank++)
        *total += *(const double *)parcel_of(&s->in, rank).data;
    return true;
}

bool sharding_return_gradients(sharding *s, key_matrix gradients, double *squares, error *err) {
    assert(gradients.stride == gradients.width);
    size_t floats = floats_of(s, gradients), width = gradients.width;
    float *values = bring_to_host(s, gradients.device, gradients.values, floats, err);
    if (!values || !send_rows(s, &s->borrowed, values, gradients, (span){0}, err))
        return false;
    for (unsigned rank = 0; rank < s->ranks->size; rank++) {
        const float *in = (const float *)parcel_of(&s->in, rank).data;
        const uint32_t *bounds = s->lent.starts.items + rank;
        for (uint32_t i = bounds[0]; i < bounds[1]; i++, in += width)
            for (size_t column = 0; column < width; column++)
                values[s->lent.keys.items[i] * width + column] += in[column];
    }
    put_back(s, gradients.device, gradients.values, floats);
    item_range own = sharding_keys_of(s, s->ranks->rank);
    return !squares || total_squares(s, squares_of(values + own.first * width, own.count * width),
                                     squares, err);
}

bool sharding_sum(sharding *s, const backend *device, float *values, size_t count, double *squares,
                  error *err) {
    float *sums = bring_to_host(s, device, values, count, err);
    if (!sums || !team_sum(s->ranks, sums, (uint32_t)count, &s->in, err))
        return false;
    if (squares)
        *squares += squares_of(sums, count);
    put_back(s, device, values, count);
    return true;
}

bool sharding_take_leaders(sharding *s, const backend *device, float *values, size_t count,
                           error *err) {
    float *own = bring_to_host(s, device, values, count, err);
    span sent = {(const char *)own, team_leads(s->ranks) ? count * sizeof(float) : 0};
    if (!own || !team_gather(s->ranks, sent, &s->in, err))
        return false;
    memcpy(own, parcel_of(&s->in, 0).data, count * sizeof(float));
    put_back(s, device, values, count);
    return true;
}

bool sharding_set(sharding *s, const backend *device, float *place, float value, error *err) {
    float *own = bring_to_host(s, device, place, 1, err);
    if (!own)
        return false;
    *own = value;
    put_back(s, device, place, 1);
    return true;
}

bool sharding_pool_examples(sharding *s, float *values, error *err) {
    item_range own = team_share(s->ranks, s->ranks->rank, s->examples, s->unit);
    span sent = {(const char *)(values + own.first), own.count * sizeof(float)};
    if (!team_gather(s->ranks, sent, &s->in, err))
        return false;
    for (unsigned rank = 0; rank < s->ranks->size; rank++)
        values = mempcpy(values, parcel_of(&s->in, rank).data, parcel_of(&s->in, rank).size);
    return true;
}
