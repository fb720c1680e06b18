/* Runs a kernel: one block at a time and one thread at a time, both in a shuffled order.
 *
 * A thread that reaches the barrier runs the block's remaining threads from inside it:
 *
 *     first: before -> second: before -> ... -> last: before, after -> ... -> first: after
 *
 * So every thread has arrived when any goes on, with no fibers for sanitizers to be told of and no
 * cost to kernels without a barrier. The price is that a thread may pass only one barrier. */
#include "tests/emulator/internal.h"

#include "base/hash.h"

#include <cuda_runtime.h>

#include <numeric>

using namespace emulator;

uint3 threadIdx, blockIdx;
dim3 blockDim;

namespace {

constexpr uint64_t MOST_BLOCK_THREADS = 1024, MOST_BLOCKS = INT32_MAX;

/* Visits each number below a count once, by steps that share no factor with it. */
struct shuffle {
    uint32_t count = 0, left = 0, position = 0, step = 0;

    shuffle() = default;
    shuffle(uint32_t size, uint64_t random)
        : count(size), left(size), position(random % size), step((random >> 32) % size) {
        while (std::gcd(step, count) != 1)
            step++;
    }

    uint32_t next() {
        left--;
        position += step;
        if (position >= count)
            position -= count;
        return position;
    }
};

const std::function<void()> *kernel;
shuffle threads;
bool barrier_passed, second_barrier;

void run_remaining_threads() {
    while (threads.left > 0) {
        uint32_t number = threads.next();
        threadIdx = {number % blockDim.x, number / blockDim.x, 0};
        (*kernel)();
    }
}

cudaError_t run_grid(uint32_t block_count, dim3 block, const std::function<void()> &thread,
                     uint64_t random) {
    kernel = &thread;
    blockDim = block;
    second_barrier = false;
    for (shuffle blocks(block_count, random); blocks.left > 0;) {
        blockIdx = {blocks.next(), 0, 0};
        threads = shuffle(block.x * block.y, hash_at(random, blockIdx.x));
        barrier_passed = false;
        run_remaining_threads();
    }
    return second_barrier ? refuse("a second barrier in one kernel is not emulated") : cudaSuccess;
}

} // namespace

void emulator::barrier() {
    second_barrier |= barrier_passed;
    uint3 own = threadIdx;
    run_remaining_threads();
    threadIdx = own;
    barrier_passed = true;
}

cudaError_t emulator::launch(const cudaLaunchConfig_t &config, std::function<void()> thread) {
    locked guard(lock);
    if (fault_is("cudaLaunchKernel"))
        return cudaErrorLaunchOutOfResources;
    dim3 grid = config.gridDim, block = config.blockDim;
    uint64_t block_threads = uint64_t{block.x} * block.y;
    if (grid.x == 0 || grid.x > MOST_BLOCKS || block_threads == 0 ||
        block_threads > MOST_BLOCK_THREADS)
        return refuse("a launch's grid or block is empty or too large");
    if (grid.y != 1 || grid.z != 1 || block.z != 1 || config.dynamicSmemBytes || config.numAttrs)
        return refuse("only a row of flat blocks, with static shared memory, is emulated");
    counters.launches++;
    return enqueue(config.stream, [grid, block, thread = std::move(thread)](uint64_t random) {
        return run_grid(grid.x, block, thread, random);
    });
}
