#include "kernels/cuda/launch.cuh"

static __global__ void map(map_args a) {
    size_t i = thread_number();
    if (i < a.count)
        a.out[i] = map_element(a.kind, a.a[i], a.b[i]);
}

void cuda_map(stream *s, const map_args *args) {
    launch_each(s, "launch map", map, args->count, *args);
}
