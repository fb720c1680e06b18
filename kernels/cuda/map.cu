#include "kernels/cuda/launch.cuh"

static __device__ float element(operand o, size_t row, size_t column) {
    row = o.rows ? o.rows[row] : row;
    return o.data ? o.data[row * o.stride + (o.one_column ? 0 : column)] : 0.0f;
}

/* A thread for each of out[rows, columns]. */
static __global__ void map(map_args a) {
    size_t position = thread_number(), row = position / a.columns, column = position % a.columns;
    if (row >= a.rows)
        return;
    float value = map_element(a.rule.kind, a.rule, position, element(a.in[0], row, column),
                              element(a.in[1], row, column), element(a.in[2], row, column),
                              element(a.in[3], row, column));
    float *out = a.out + row * a.out_stride + column;
    *out = a.accumulate ? *out + value : value;
}

void cuda_map(stream *s, const map_args *args) {
    assume_map(args);
    launch_each(s, "launch map", map, size_t{args->rows} * args->columns, *args);
}
