/* Replaces each of some counts by the sum of those before it. A block has a stretch of them: one
 * kernel sums each stretch, and the next starts each from the sums of the earlier ones. */
#include "kernels/cuda/launch.cuh"

constexpr unsigned PER_THREAD = 4, STRETCH = PER_THREAD * BLOCK_THREADS;

namespace {

struct running_sums_args {
    uint32_t *counts, *stretch_sums;
    size_t count;
};

} // namespace

static __device__ uint32_t sum_of_own(const running_sums_args &a) {
    uint32_t sum = 0;
    for (size_t i = thread_number() * PER_THREAD, end = i + PER_THREAD; i < end; i++)
        sum += i < a.count ? a.counts[i] : 0;
    return sum;
}

static __device__ uint32_t sum_of_first(const uint32_t *values, unsigned count) {
    uint32_t sum = 0;
    for (unsigned i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

static __global__ void sum_stretches(running_sums_args a) {
    __shared__ uint32_t own[BLOCK_THREADS];
    own[threadIdx.x] = sum_of_own(a);
    __syncthreads();
    if (threadIdx.x == 0)
        a.stretch_sums[blockIdx.x] = sum_of_first(own, BLOCK_THREADS);
}

static __global__ void run_through_stretches(running_sums_args a) {
    __shared__ uint32_t own[BLOCK_THREADS], earlier[BLOCK_THREADS];
    own[threadIdx.x] = sum_of_own(a);
    earlier[threadIdx.x] = 0;
    for (unsigned stretch = threadIdx.x; stretch < blockIdx.x; stretch += BLOCK_THREADS)
        earlier[threadIdx.x] += a.stretch_sums[stretch];
    __syncthreads();
    size_t first = thread_number() * PER_THREAD;
    if (first >= a.count)
        return;
    uint32_t sum = sum_of_first(earlier, blockIdx.x < BLOCK_THREADS ? blockIdx.x : BLOCK_THREADS) +
                   sum_of_first(own, threadIdx.x);
    for (size_t i = first; i < first + PER_THREAD && i < a.count; i++) {
        uint32_t count = a.counts[i];
        a.counts[i] = sum;
        sum += count;
    }
}

size_t cuda_running_sums_words(size_t count) {
    return divide_up(count, STRETCH);
}

/* No stretch starts from the last one's sum. */
void cuda_running_sums(stream *s, uint32_t *counts, size_t count, uint32_t *scratch) {
    size_t stretches = divide_up(count, STRETCH);
    running_sums_args args = {};
    args.counts = counts;
    args.stretch_sums = scratch;
    args.count = count;
    assert(count > 0);
    launch(s, "launch sum_stretches", sum_stretches, stretches - 1, dim3(BLOCK_THREADS), args);
    launch(s, "launch run_through_stretches", run_through_stretches, stretches, dim3(BLOCK_THREADS),
           args);
}
