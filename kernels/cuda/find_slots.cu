#include "kernels/cuda/probe.cuh"

static __global__ void find_slots(find_slots_args a) {
    size_t i = thread_number();
    if (i < a.count)
        a.slots[i] = find_slot(a.buckets, a.index, a.keys[i].id, a.keys[i].table);
}

void cuda_find_slots(stream *s, const find_slots_args *args) {
    launch_each(s, "launch find_slots", find_slots, args->count, *args);
}
