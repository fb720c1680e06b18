/* gather_sum adds in the order of the index, as the CPU does, and so gives the CPU's bits.
 *
 * On the transposed index a frequent id's sum has thousands of items. Its time goes to waiting for
 * memory and not to adding, so a thread fetches many terms at once and then adds them in turn. */
#include "kernels/cuda/launch.cuh"

/* Adds items from `*next` on, for as long as BATCH of them are left. */
template <unsigned BATCH, bool WEIGHTED>
static __device__ float add_batches(const gather_sum_args &a, const float *column, size_t *next,
                                    size_t end, float total) {
#pragma unroll 1
    for (; *next + BATCH <= end; *next += BATCH) {
        float terms[BATCH];
#pragma unroll
        for (unsigned j = 0; j < BATCH; j++) {
            size_t item = a.items ? a.items[*next + j] : *next + j;
            float value = column[item * a.source_stride];
            terms[j] = WEIGHTED ? a.weights[*next + j] * value : value;
        }
#pragma unroll
        for (unsigned j = 0; j < BATCH; j++)
            total += terms[j];
    }
    return total;
}

/* A thread for each of [rows, sums_per_row, width]. Unless told that few blocks at a time will do,
 * the compiler saves registers by fetching fewer terms at once. */
template <bool WEIGHTED>
static __global__ void __launch_bounds__(BLOCK_THREADS, 3) gather_sum(gather_sum_args a) {
    size_t sum = thread_number() / a.width, column = thread_number() % a.width;
    size_t row = sum / a.sums_per_row, part = sum % a.sums_per_row;
    if (row >= a.rows)
        return;
    float *out = a.out + row * a.out_stride + part * a.width + column;
    const uint32_t *offset = a.offsets + row * a.row_step + part * a.sum_step;
    size_t next = *offset, end = offset[a.sum_step];
    float total = a.accumulate ? *out : 0.0f;
    total = add_batches<32, WEIGHTED>(a, a.source + column, &next, end, total);
    total = add_batches<4, WEIGHTED>(a, a.source + column, &next, end, total);
    *out = add_batches<1, WEIGHTED>(a, a.source + column, &next, end, total);
}

void cuda_gather_sum(stream *s, const gather_sum_args *args) {
    assume_gather_sum(args);
    launch_each(s, "launch gather_sum", args->weights ? gather_sum<true> : gather_sum<false>,
                size_t{args->rows} * args->sums_per_row * args->width, *args);
}
