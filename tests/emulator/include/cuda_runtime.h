/* Shadows NVIDIA's header, so that g++ can compile a .cu file: a kernel becomes a function that the
 * emulator calls once for each thread. It has only what clickd's kernels use. */
#pragma once

#include <cuda_runtime_api.h>
#include <vector_functions.h>

#include <cstring>
#include <functional>
#include <math.h>
#include <utility>

namespace emulator {
cudaError_t launch(const cudaLaunchConfig_t &config, std::function<void()> thread);

/* `place` tells the barriers of one source file apart. */
void barrier(int place);

/* Fails the running kernel if a card could not load these bytes at once. */
bool may_load(const void *address, size_t bytes);
} // namespace emulator

/* One thread of one block runs at a time, so plain variables will do. */
extern uint3 threadIdx, blockIdx;
extern dim3 blockDim, gridDim;

// NOLINTBEGIN(*-reserved-*): the names are CUDA's.
#undef __shared__
#define __shared__ static
#undef __launch_bounds__
#define __launch_bounds__(...)
#define __syncthreads() emulator::barrier(__COUNTER__)

template <typename Value> Value __ldg(const Value *address) {
    Value value = {};
    if (emulator::may_load(address, sizeof value))
        memcpy(&value, address, sizeof value);
    return value;
}
// NOLINTEND(*-reserved-*)

inline unsigned atomicAdd(unsigned *address, unsigned value) {
    return std::exchange(*address, *address + value);
}

inline unsigned atomicMin(unsigned *address, unsigned value) {
    return std::exchange(*address, value < *address ? value : *address);
}

inline unsigned atomicCAS(unsigned *address, unsigned expected, unsigned value) {
    return std::exchange(*address, *address == expected ? value : *address);
}

template <typename Args>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t *config, void (*kernel)(Args),
                               const Args &args) {
    return emulator::launch(*config, [kernel, args] { kernel(args); });
}
