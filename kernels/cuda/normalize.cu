/* normalize. In training a block is [LANES, BLOCK_COLUMNS] and has those columns of one group. A
 * column's lanes take the rows in turn, so the order of a sum depends only on the group's size. */
#include "kernels/cuda/launch.cuh"

constexpr unsigned BLOCK_COLUMNS = 16, LANES = BLOCK_THREADS / BLOCK_COLUMNS;

/* A thread's column of its block's group. Past the last column it has no rows. */
struct patch {
    size_t column, rows;
    size_t first;      /* where the column starts in each matrix */
    float *statistics; /* the column's; null unless the group uses its own */
};

struct two_sums {
    float first, second;
};

static __device__ patch patch_of_thread(const normalize_args &a) {
    size_t blocks_across = (size_t{a.columns} + BLOCK_COLUMNS - 1) / BLOCK_COLUMNS;
    size_t group = blockIdx.x / blocks_across;
    size_t column = blockIdx.x % blocks_across * BLOCK_COLUMNS + threadIdx.x;
    size_t rows = column < a.columns ? a.groups[group + 1] - a.groups[group] : 0;
    bool own = rows >= LEAST_NORMALIZED_ROWS;
    return {column, rows, size_t{a.groups[group]} * a.columns + column,
            own ? a.statistics + group * GROUP_STATISTICS * a.columns + column : nullptr};
}

/* The means of two terms over the column, for all its lanes; zeros if the group does not use its
 * own statistics. Every thread of the block must call this, once. */
template <typename Terms>
static __device__ two_sums means_of(const normalize_args &a, patch p, Terms terms_at) {
    __shared__ two_sums shares[LANES][BLOCK_COLUMNS];
    two_sums share = {0.0f, 0.0f}, total = {0.0f, 0.0f};
    size_t rows = p.statistics ? p.rows : 0;
#pragma unroll 8
    for (size_t row = threadIdx.y; row < rows; row += LANES) {
        two_sums terms = terms_at(p.first + row * a.columns);
        share = {share.first + terms.first, share.second + terms.second};
    }
    shares[threadIdx.y][threadIdx.x] = share;
    __syncthreads();
    if (rows == 0)
        return total;
    for (const auto &lane : shares)
        total = {total.first + lane[threadIdx.x].first, total.second + lane[threadIdx.x].second};
    return {total.first / static_cast<float>(rows), total.second / static_cast<float>(rows)};
}

static __device__ float running(const normalize_args &a, size_t row, size_t column) {
    return a.running[row * a.columns + column];
}

static __device__ void store(const normalize_args &a, size_t at, float value) {
    a.out[at] = a.accumulate ? a.out[at] + value : value;
}

/* Summing the distances from the first row keeps a large mean from drowning a small variance. */
static __global__ void group_means(normalize_args a) {
    patch p = patch_of_thread(a);
    float origin = p.statistics ? a.x[p.first] : 0.0f;
    float shift = means_of(a, p, [&](size_t at) { return two_sums{a.x[at] - origin, 0.0f}; }).first;
    if (p.statistics && threadIdx.y == 0)
        p.statistics[size_t{GROUP_MEAN} * a.columns] = origin + shift;
}

static __global__ void normalize_groups(normalize_args a) {
    patch p = patch_of_thread(a);
    float mean = p.statistics ? p.statistics[size_t{GROUP_MEAN} * a.columns] : 0.0f;
    auto square = [&](size_t at) { return two_sums{(a.x[at] - mean) * (a.x[at] - mean), 0.0f}; };
    float variance = means_of(a, p, square).first;
    if (threadIdx.y >= p.rows)
        return;
    if (!p.statistics) {
        mean = running(a, RUNNING_MEAN, p.column);
        variance = running(a, RUNNING_VARIANCE, p.column);
    } else if (threadIdx.y == 0) {
        p.statistics[size_t{GROUP_VARIANCE} * a.columns] = variance;
    }
    float inverse = inverse_deviation(variance);
    for (size_t row = threadIdx.y; row < p.rows; row += LANES) {
        size_t at = p.first + row * a.columns;
        store(a, at, (a.x[at] - mean) * inverse);
    }
}

static __global__ void normalize_groups_gradient(normalize_args a) {
    patch p = patch_of_thread(a);
    auto terms = [&](size_t at) { return two_sums{a.gradient[at], a.gradient[at] * a.x[at]}; };
    two_sums means = means_of(a, p, terms);
    if (threadIdx.y >= p.rows)
        return;
    float inverse = gradient_inverse(p.statistics ? p.statistics[size_t{GROUP_VARIANCE} * a.columns]
                                                  : running(a, RUNNING_VARIANCE, p.column));
    for (size_t row = threadIdx.y; row < p.rows; row += LANES) {
        size_t at = p.first + row * a.columns;
        store(a, at,
              normalized_gradient(a.gradient[at], a.x[at], means.first, means.second, inverse));
    }
}

/* A thread for each column, which it keeps in registers while the groups pass. */
static __global__ void fold_groups(normalize_args a) {
    size_t column = thread_number(), columns = a.columns;
    if (column >= columns)
        return;
    float next[RUNNING_ROWS];
    for (size_t i = 0; i < RUNNING_ROWS; i++)
        next[i] = a.next_running[i * columns + column];
    bool finite = true;
    for (size_t group = 0; group < a.group_count; group++) {
        uint32_t rows = a.groups[group + 1] - a.groups[group];
        const float *own = a.statistics + group * GROUP_STATISTICS * columns + column;
        if (rows >= LEAST_NORMALIZED_ROWS &&
            !fold_group(next, 1, a.memory, own[GROUP_MEAN * columns], own[GROUP_VARIANCE * columns],
                        rows))
            finite = false;
    }
    for (size_t i = 0; i < RUNNING_ROWS; i++)
        a.next_running[i * columns + column] = next[i];
    if (!finite)
        *a.not_finite = 1;
}

/* A thread for each of out[rows, columns]. */
static __global__ void normalize_by_running(normalize_args a) {
    size_t at = thread_number(), column = at % a.columns;
    if (at / a.columns >= a.rows)
        return;
    float variance = running(a, RUNNING_VARIANCE, column);
    float inverse = a.gradient ? gradient_inverse(variance) : inverse_deviation(variance);
    store(a, at,
          a.gradient ? normalized_gradient(a.gradient[at], a.x[at], 0.0f, 0.0f, inverse)
                     : (a.x[at] - running(a, RUNNING_MEAN, column)) * inverse);
}

void cuda_normalize(stream *s, const normalize_args *args) {
    assume_normalize(args);
    const char *action = "launch normalize";
    size_t blocks = args->group_count * divide_up(args->columns, BLOCK_COLUMNS);
    dim3 block(BLOCK_COLUMNS, LANES);
    if (!args->groups) {
        launch_each(s, action, normalize_by_running, size_t{args->rows} * args->columns, *args);
    } else if (args->gradient) {
        launch(s, action, normalize_groups_gradient, blocks, block, *args);
    } else if (blocks > 0) {
        launch(s, action, group_means, blocks, block, *args);
        launch(s, action, normalize_groups, blocks, block, *args);
        launch_each(s, action, fold_groups, args->columns, *args);
    }
}
