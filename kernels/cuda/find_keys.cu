/* find_keys. All ids enter a hash table at once. Which place a key gets there depends on timing,
 * but what the place ends up holding does not: the key's first use, and the count of its uses. */
#include "kernels/cuda/launch.cuh"

namespace {

struct key_search : find_keys_args {
    uint32_t place_count;
    uint32_t *first_uses, *use_counts; /* by place */
    uint32_t *places;                  /* by id */
    uint32_t *keys_before;             /* by id, and one more for all */
};

} // namespace

static __device__ uint32_t table_of(const key_search &a, uint32_t use) {
    return a.fields[a.cells[use] % a.field_count].table;
}

/* A thread for each place, and for each cell. */
static __global__ void begin_search(key_search a) {
    size_t i = thread_number();
    if (i < a.place_count) {
        a.first_uses[i] = NO_PLACE;
        a.use_counts[i] = 0;
    }
    if (i < size_t{a.examples} * a.field_count)
        for (uint32_t use = a.offsets[i], end = a.offsets[i + 1]; use < end; use++)
            a.cells[use] = static_cast<uint32_t>(i);
}

/* A place that has been taken names some use of its key from then on. */
static __global__ void enter_ids(key_search a) {
    if (thread_number() >= a.id_count)
        return;
    auto use = static_cast<uint32_t>(thread_number());
    uint64_t id = a.ids[use];
    uint32_t table = table_of(a, use), mask = a.place_count - 1;
    auto place = static_cast<uint32_t>(index_hash(id, table) & mask);
    for (;; place = (place + 1) & mask) {
        uint32_t other = atomicCAS(&a.first_uses[place], NO_PLACE, use);
        if (other == NO_PLACE || (a.ids[other] == id && table_of(a, other) == table))
            break;
    }
    atomicMin(&a.first_uses[place], use);
    atomicAdd(&a.use_counts[place], 1U);
    a.places[use] = place;
}

static __global__ void mark_first_uses(key_search a) {
    size_t use = thread_number();
    if (use <= a.id_count)
        a.keys_before[use] = use < a.id_count && a.first_uses[a.places[use]] == use;
}

static __global__ void list_keys(key_search a) {
    size_t use = thread_number();
    if (use == a.id_count)
        *a.key_count = a.keys_before[use];
    if (use >= a.id_count)
        return;
    uint32_t place = a.places[use], first = a.first_uses[place], number = a.keys_before[first];
    a.numbers[use] = number;
    if (use == first)
        a.keys[number] = {a.ids[use], table_of(a, first), a.use_counts[place]};
}

static size_t place_count(size_t ids) {
    return power_of_two_from(2 * ids + 1);
}

size_t cuda_find_keys_words(size_t ids) {
    return 2 * place_count(ids) + 2 * ids + 1 + cuda_running_sums_words(ids + 1);
}

void cuda_find_keys(stream *s, const find_keys_args *args) {
    size_t ids = args->id_count, cells = size_t{args->examples} * args->field_count;
    key_search a = {*args, static_cast<uint32_t>(place_count(ids)), args->scratch, {}, {}, {}};
    a.use_counts = a.first_uses + a.place_count;
    a.places = a.use_counts + a.place_count;
    a.keys_before = a.places + ids;
    launch_each(s, "launch begin_search", begin_search, size_max(a.place_count, cells), a);
    launch_each(s, "launch enter_ids", enter_ids, ids, a);
    launch_each(s, "launch mark_first_uses", mark_first_uses, ids + 1, a);
    cuda_running_sums(s, a.keys_before, ids + 1, a.keys_before + ids + 1);
    launch_each(s, "launch list_keys", list_keys, ids + 1, a);
}
