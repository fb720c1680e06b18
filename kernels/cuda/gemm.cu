/* gemm: the left side gets the right side's precision, cuBLAS multiplies, and at most one kernel
 * adds the start and applies the activation. */
#include "kernels/cuda/launch.cuh"

/* A thread for each of out[m, n]. With k = 0 there is no product in `out` to go on from. */
static __global__ void finish_product(gemm_args g) {
    size_t row = thread_number() / g.b.columns, column = thread_number() % g.b.columns;
    if (row >= g.a.rows)
        return;
    float *out = g.out + row * g.out_stride + column;
    float value = g.start ? g.start[row * g.start_stride + column] : 0.0f;
    if (g.a.columns > 0)
        value += *out;
    *out = activate(g.activation, value);
}

void cuda_gemm(stream *s, const gemm_args *args) {
    assume_gemm(args);
    gemm_args rest = *args;
    size_t outputs = size_t{args->a.rows} * args->b.columns;
    bool has_product = outputs > 0 && args->a.columns > 0;
    if (has_product) {
        bool in_place = args->start == args->out;
        rest.a = cuda_pack(s, args->a, args->b.precision, args->scratch);
        cuda_multiply(cuda_stream_of(s), &rest, in_place);
        if (in_place)
            rest.start = nullptr;
    }
    if (!has_product || rest.start || rest.activation != ACTIVATION_NONE)
        launch_each(s, "launch gemm", finish_product, outputs, rest);
}
