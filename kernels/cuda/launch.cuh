/* Launching. A kernel takes its operation's arguments by value. */
#pragma once

#include <cuda_runtime.h>

#include "kernels/cuda/operations.h"

constexpr unsigned BLOCK_THREADS = 256;

/* The thread's number in a launch by `launch_each`. The last block has some to spare. */
static inline __device__ size_t thread_number() {
    return size_t{blockIdx.x} * BLOCK_THREADS + threadIdx.x;
}

template <typename Args>
static void launch(stream *s, const char *action, void (*kernel)(Args), size_t blocks, dim3 block,
                   const Args &args) {
    cuda_stream *own = cuda_stream_of(s);
    if (blocks == 0 || !cuda_stream_is_ready(own))
        return;
    cudaLaunchConfig_t config = {};
    config.gridDim = dim3(static_cast<unsigned>(size_min(blocks, UINT32_MAX))); /* or is refused */
    config.blockDim = block;
    config.stream = own->queue;
    cuda_stream_check(own, cudaLaunchKernelEx(&config, kernel, args), action);
}

/* One thread for each of `count` things. */
template <typename Args>
static void launch_each(stream *s, const char *action, void (*kernel)(Args), size_t count,
                        const Args &args) {
    launch(s, action, kernel, divide_up(count, BLOCK_THREADS), dim3(BLOCK_THREADS), args);
}
