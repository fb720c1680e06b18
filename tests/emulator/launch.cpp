/* Runs a kernel: one block at a time and one thread at a time, both in a shuffled order.
 *
 * A fibre runs thread after thread until one of them reaches a barrier. That thread keeps the
 * fibre, and the next fibre goes on with the rest. So a block without a barrier needs only one.
 * When every thread has ended or is waiting, those that wait go on, in a new order. */
#include "tests/emulator/fibre.h"
#include "tests/emulator/internal.h"

#include "base/hash.h"

#include <cuda_runtime.h>

#include <algorithm>
#include <numeric>

using namespace emulator;

uint3 threadIdx, blockIdx;
dim3 blockDim, gridDim;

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

constexpr int NO_BARRIER = -1;

/* A fibre, and the thread that waits on it, if any. */
struct runner {
    fibre *stack;
    uint3 thread;
    int barrier;
};

const std::function<void()> *kernel;
cudaError_t kernel_status;
shuffle unstarted;
runner runners[MOST_BLOCK_THREADS], *current;

void fail_kernel(cudaError_t status, const char *reason) {
    if (kernel_status == cudaSuccess)
        kernel_status = refuse(reason, status);
}

[[noreturn]] void run_unstarted_threads() {
    for (;;) {
        while (unstarted.left > 0) {
            uint32_t number = unstarted.next();
            threadIdx = {number % blockDim.x, number / blockDim.x, 0};
            (*kernel)();
        }
        fibre::pause();
    }
}

void advance(runner *r) {
    current = r;
    threadIdx = r->thread;
    r->barrier = NO_BARRIER;
    if (r->stack)
        r->stack->resume();
    else
        r->stack = fibre::start(run_unstarted_threads);
}

/* Moves the runners that wait to the front, and counts them. As on a card, a thread that has ended
 * holds up no barrier. */
uint32_t gather_waiting(uint32_t count) {
    runner *end = std::partition(runners, runners + count,
                                 [](const runner &r) { return r.barrier != NO_BARRIER; });
    if (std::any_of(runners, end, [](const runner &r) { return r.barrier != runners->barrier; }))
        fail_kernel(cudaErrorLaunchFailure, "the threads of a block wait at different barriers");
    return static_cast<uint32_t>(end - runners);
}

void run_block(uint64_t random) {
    uint32_t count = 0;
    for (unstarted = shuffle(blockDim.x * blockDim.y, random); unstarted.left > 0;)
        advance(&runners[count++]);
    while ((count = gather_waiting(count)) > 0) {
        random = hash_at(random, count);
        for (shuffle order(count, random); order.left > 0;)
            advance(&runners[order.next()]);
    }
}

cudaError_t run_grid(dim3 grid, dim3 block, const std::function<void()> &thread, uint64_t random) {
    kernel = &thread;
    kernel_status = cudaSuccess;
    gridDim = grid;
    blockDim = block;
    for (shuffle blocks(grid.x, random); blocks.left > 0 && kernel_status == cudaSuccess;) {
        blockIdx = {blocks.next(), 0, 0};
        run_block(hash_at(random, blockIdx.x));
    }
    return kernel_status;
}

} // namespace

void emulator::barrier(int place) {
    current->thread = threadIdx;
    current->barrier = place;
    fibre::pause();
}

bool emulator::may_load(const void *address, size_t bytes) {
    if (reinterpret_cast<uintptr_t>(address) % bytes != 0)
        fail_kernel(cudaErrorMisalignedAddress, "__ldg's address is not a multiple of its size");
    else if (!is_allocated(memory_kind::device, address, bytes))
        fail_kernel(cudaErrorIllegalAddress, "__ldg's address is not within live device memory");
    else
        return true;
    return false;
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
    auto run = [grid, block, thread = std::move(thread)](uint64_t random) {
        return run_grid(grid, block, thread, random);
    };
    return enqueue_launch(config.stream, {std::move(run), {&emulator_counters::launches}});
}
