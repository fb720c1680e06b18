#include "kernels/cuda/launch.cuh"

#include "kernels/formulas/pairs.h"

constexpr unsigned ROW_THREADS = 16, BLOCK_ROWS = BLOCK_THREADS / ROW_THREADS;
constexpr unsigned FIELD_BATCH = 8;

/* Each value meets the sum of those before it, which cancels nothing. */
static __device__ float pairs_of_column(const pair_dot_args &a, const float *x) {
    float pairs = 0.0f, total = 0.0f;
#pragma unroll 8
    for (size_t f = 0; f < a.fields; f++) {
        float value = x[f * a.width];
        pairs += total * value;
        total += value;
    }
    return pairs;
}

/* x[rows, fields, width] -> out[rows]. A block is [BLOCK_ROWS, ROW_THREADS]: a row's threads share
 * its columns, and the first adds up their shares. */
static __global__ void pair_dot(pair_dot_args a) {
    __shared__ float shares[BLOCK_ROWS][ROW_THREADS];
    size_t row = size_t{blockIdx.x} * BLOCK_ROWS + threadIdx.y;
    float share = 0.0f;
    for (size_t column = threadIdx.x; row < a.rows && column < a.width; column += ROW_THREADS)
        share += pairs_of_column(a, a.x + row * a.x_stride + column);
    shares[threadIdx.y][threadIdx.x] = share;
    __syncthreads();
    if (row >= a.rows || threadIdx.x > 0)
        return;
    float sum = 0.0f;
    for (float part : shares[threadIdx.y])
        sum += part;
    float *out = a.out + row * a.out_stride;
    *out = a.accumulate ? *out + sum : sum;
}

/* A thread for each of [rows, width]. It reads a batch of fields before it writes any, since the
 * compiler would not move a read ahead of a write to `out`. */
static __global__ void pair_dot_gradient(pair_dot_args a) {
    size_t row = thread_number() / a.width, column = thread_number() % a.width;
    if (row >= a.rows)
        return;
    const float *x = a.x + row * a.x_stride + column;
    float *out = a.out + row * a.out_stride + column;
    float gradient = a.gradient[row * a.gradient_stride], total = 0.0f;
#pragma unroll 8
    for (size_t f = 0; f < a.fields; f++)
        total += x[f * a.width];
    for (size_t first = 0; first < a.fields; first += FIELD_BATCH) {
        float results[FIELD_BATCH];
#pragma unroll
        for (unsigned j = 0; j < FIELD_BATCH; j++) {
            size_t at = (first + j < a.fields ? first + j : first) * a.width;
            results[j] = (a.accumulate ? out[at] : 0.0f) + gradient * (total - x[at]);
        }
#pragma unroll
        for (unsigned j = 0; j < FIELD_BATCH; j++)
            if (first + j < a.fields)
                out[(first + j) * a.width] = results[j];
    }
}

/* A thread for each of out[rows, pairs]. A warp's threads read one row, which stays in cache. */
static __global__ void each_pair(pair_dot_args a) {
    size_t pairs = pairs_among(a.fields);
    size_t row = thread_number() / pairs, pair = thread_number() % pairs;
    if (row >= a.rows)
        return;
    size_t later = 1, earlier = pair;
    for (; earlier >= later; later++)
        earlier -= later;
    const float *x = a.x + row * a.x_stride;
    float sum = 0.0f;
#pragma unroll 8
    for (size_t column = 0; column < a.width; column++)
        sum += x[later * a.width + column] * x[earlier * a.width + column];
    float *out = a.out + row * a.out_stride + pair;
    *out = a.accumulate ? *out + sum : sum;
}

/* A thread for each of out[rows, fields, width]. */
static __global__ void each_pair_gradient(pair_dot_args a) {
    size_t vector = thread_number() / a.width, column = thread_number() % a.width;
    size_t row = vector / a.fields, field = vector % a.fields;
    if (row >= a.rows)
        return;
    const float *x = a.x + row * a.x_stride + column;
    const float *gradient = a.gradient + row * a.gradient_stride;
    float sum = 0.0f;
    for (size_t other = 0; other < a.fields; other++)
        if (other != field)
            sum += gradient[pair_number(field, other)] * x[other * a.width];
    float *out = a.out + row * a.out_stride + field * a.width + column;
    *out = a.accumulate ? *out + sum : sum;
}

void cuda_pair_dot(stream *s, const pair_dot_args *args) {
    assume_pair_dot(args);
    const char *action = "launch pair_dot";
    size_t rows = args->rows;
    if (args->each_pair && args->gradient)
        launch_each(s, action, each_pair_gradient, rows * args->fields * args->width, *args);
    else if (args->each_pair)
        launch_each(s, action, each_pair, rows * pairs_among(args->fields), *args);
    else if (args->gradient)
        launch_each(s, action, pair_dot_gradient, rows * args->width, *args);
    else
        launch(s, action, pair_dot, divide_up(rows, BLOCK_ROWS), dim3(ROW_THREADS, BLOCK_ROWS),
               *args);
}
