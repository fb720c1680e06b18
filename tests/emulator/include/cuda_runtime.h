/* Shadows NVIDIA's header, so that g++ can compile a .cu file: a kernel becomes a function that the
 * emulator calls once for each thread. It has only what clickd's kernels use. */
#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <math.h>

namespace emulator {
cudaError_t launch(const cudaLaunchConfig_t &config, std::function<void()> thread);
void barrier();
} // namespace emulator

/* One thread of one block runs at a time, so plain variables will do. */
extern uint3 threadIdx, blockIdx;
extern dim3 blockDim;

// NOLINTBEGIN(*-reserved-*): the names are CUDA's.
#undef __shared__
#define __shared__ static
#undef __launch_bounds__
#define __launch_bounds__(...)
#define __syncthreads() emulator::barrier()
// NOLINTEND(*-reserved-*)

template <typename Args>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t *config, void (*kernel)(Args),
                               const Args &args) {
    return emulator::launch(*config, [kernel, args] { kernel(args); });
}
