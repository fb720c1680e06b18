#include "kernels/cuda/launch.cuh"

/* Eight floats are the least that memory delivers, so narrow blocks waste nothing and a layer's
 * columns spread over many multiprocessors. */
constexpr unsigned BLOCK_COLUMNS = 8, ROW_BATCH = 16;
constexpr unsigned MOST_THREADS = 1024, MOST_LANES = MOST_THREADS / BLOCK_COLUMNS;

/* Reads a batch of rows before it adds any, so that it waits for memory once per batch. */
template <bool PRODUCTS>
static __device__ float share_of_lane(const column_sum_args &a, size_t column) {
    size_t lanes = blockDim.y;
    float share = 0.0f;
    for (size_t first = threadIdx.y; first < a.rows; first += ROW_BATCH * lanes) {
        float values[ROW_BATCH];
#pragma unroll
        for (unsigned j = 0; j < ROW_BATCH; j++) {
            size_t row = first + j * lanes, at = row * a.stride + column;
            values[j] = row >= a.rows ? 0.0f : PRODUCTS ? a.x[at] * a.y[at] : a.x[at];
        }
#pragma unroll
        for (unsigned j = 0; j < ROW_BATCH; j++)
            share += values[j];
    }
    return share;
}

/* x[rows, columns] -> out[columns]. A block is [lanes, BLOCK_COLUMNS]: a column's lanes take its
 * rows in turn, and the first adds up their shares. The order depends only on `rows`. */
template <bool PRODUCTS>
static __global__ void __launch_bounds__(MOST_THREADS, 1) column_sum(column_sum_args a) {
    __shared__ float shares[MOST_LANES][BLOCK_COLUMNS];
    size_t column = size_t{blockIdx.x} * BLOCK_COLUMNS + threadIdx.x;
    shares[threadIdx.y][threadIdx.x] =
        column < a.columns ? share_of_lane<PRODUCTS>(a, column) : 0.0f;
    __syncthreads();
    if (column >= a.columns || threadIdx.y > 0)
        return;
    float sum = a.accumulate ? a.out[column] : 0.0f;
    for (unsigned lane = 0; lane < blockDim.y; lane++)
        sum += shares[lane][threadIdx.x];
    a.out[column] = sum;
}

void cuda_column_sum(stream *s, const column_sum_args *args) {
    assume_column_sum(args);
    size_t lanes = size_min(args->rows / ROW_BATCH + 1, MOST_LANES);
    launch(s, "launch column_sum", args->y ? column_sum<true> : column_sum<false>,
           divide_up(args->columns, BLOCK_COLUMNS),
           dim3(BLOCK_COLUMNS, static_cast<unsigned>(lanes)), *args);
}
