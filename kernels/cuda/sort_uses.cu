/* sort_uses is a counting sort, with a thread for each id in each of its two lists. Counting deals
 * a sum's uses their places in any order. Each use then finds its true place, by counting the
 * earlier ids among them. */
#include "kernels/cuda/launch.cuh"

namespace {

struct use_sort : sort_uses_args {
    uint32_t *dealt;    /* by thread: its place within its sum */
    uint32_t *unsorted; /* laid out as `items`: the ids */
};

struct id_use {
    uint32_t id, item;
    uint32_t *offset; /* of its sum; null if there is no such use */
};

} // namespace

static __device__ id_use own_use(const use_sort &a) {
    if (thread_number() >= 2 * size_t{a.id_count})
        return {};
    bool is_wide = thread_number() >= a.id_count;
    uint32_t id = a.first_id + static_cast<uint32_t>(thread_number()) - (is_wide ? a.id_count : 0);
    uint32_t example = a.cells[id] / a.field_count - a.first_example;
    batch_field field = a.fields[a.cells[id] % a.field_count];
    uint32_t list = is_wide ? field.wide_list : field.vector_list;
    if (list == NO_LIST)
        return {};
    return {id,
            is_wide ? a.first_logit + example
                    : a.first_vector + example * a.vector_stride + field.column,
            a.offsets + size_t{list} * a.key_count + a.numbers[id]};
}

static __global__ void clear_counts(use_sort a) {
    if (thread_number() <= size_t{a.list_count} * a.key_count)
        a.offsets[thread_number()] = 0;
}

static __global__ void count_uses(use_sort a) {
    id_use use = own_use(a);
    if (use.offset)
        a.dealt[thread_number()] = atomicAdd(use.offset, 1U);
}

static __global__ void group_uses(use_sort a) {
    id_use use = own_use(a);
    if (use.offset)
        a.unsorted[*use.offset + a.dealt[thread_number()]] = use.id;
}

static __global__ void order_uses(use_sort a) {
    id_use use = own_use(a);
    if (!use.offset)
        return;
    uint32_t place = use.offset[0];
    for (uint32_t i = use.offset[0], end = use.offset[1]; i < end; i++)
        place += a.unsorted[i] < use.id;
    a.items[place] = use.item;
    if (a.id_weights)
        a.weights[place] = a.id_weights[use.id];
}

size_t cuda_sort_uses_words(size_t ids, size_t sums) {
    return 4 * ids + cuda_running_sums_words(sums + 1);
}

void cuda_sort_uses(stream *s, const sort_uses_args *args) {
    size_t uses = 2 * size_t{args->id_count}, sums = size_t{args->list_count} * args->key_count;
    use_sort a = {*args, args->scratch, args->scratch + uses};
    launch_each(s, "launch clear_counts", clear_counts, sums + 1, a);
    launch_each(s, "launch count_uses", count_uses, uses, a);
    cuda_running_sums(s, a.offsets, sums + 1, a.unsorted + uses);
    launch_each(s, "launch group_uses", group_uses, uses, a);
    launch_each(s, "launch order_uses", order_uses, uses, a);
}
