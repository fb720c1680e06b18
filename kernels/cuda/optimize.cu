#include "kernels/cuda/launch.cuh"

/* A thread for each of gradient[rows, width]. All that raise the flag write the same word, so their
 * order does not matter. */
static __global__ void optimize(optimize_args a) {
    size_t i = thread_number(), row = i / a.width, column = i % a.width;
    if (row >= a.rows)
        return;
    size_t at = row * a.width * optimized_parts(a.rule.kind, a.averaged) + column;
    float gradient = a.gradient[i] * gradient_factor(a.rule, a.squares);
    if (!optimize_element(a.rule.kind, a.averaged, a.rule, a.in + at, gradient, a.out + at,
                          a.width))
        *a.not_finite = 1;
}

void cuda_optimize(stream *s, const optimize_args *args) {
    assume_optimize(args);
    launch_each(s, "launch optimize", optimize, size_t{args->rows} * args->width, *args);
}
