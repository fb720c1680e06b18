#include "kernels/cuda/launch.cuh"

/* A thread for each of [count, width], so that a warp is full whatever the width. */
static __global__ void copy_rows(copy_rows_args a) {
    size_t i = thread_number() / a.width, column = thread_number() % a.width;
    if (i >= a.count)
        return;
    size_t from = a.from ? a.from[i] : i, to = a.to ? a.to[i] : i;
    if (to != NO_ROW)
        a.out[to * a.out_stride + column] =
            from == NO_ROW ? 0.0f : a.source[from * a.source_stride + column];
}

void cuda_copy_rows(stream *s, const copy_rows_args *args) {
    assume_copy_rows(args);
    launch_each(s, "launch copy_rows", copy_rows, size_t{args->count} * args->width, *args);
}
