/* For tests that call the emulated CUDA themselves, as the plug-in never should. C++. */
#pragma once

#include "tests/emulator/emulator.h"

#include <cuda_runtime.h>

extern "C" {
#include "tests/unit/check.h"
}

#define assert_cuda(call) assert_int_equal(call, cudaSuccess)

/* A stream, with floats on the device and their pinned copy, which starts as 0, 1, 2 and so on. */
struct bench {
    static constexpr size_t COUNT = 4096, BYTES = COUNT * sizeof(float);

    cudaStream_t stream = nullptr;
    float *host = nullptr, *device = nullptr;

    bench() {
        assert_cuda(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, 0));
        assert_cuda(cudaMallocHost(reinterpret_cast<void **>(&host), BYTES));
        assert_cuda(cudaMalloc(reinterpret_cast<void **>(&device), BYTES));
        for (size_t i = 0; i < COUNT; i++)
            host[i] = static_cast<float>(i);
        assert_cuda(cudaMemcpyAsync(device, host, BYTES, cudaMemcpyHostToDevice, stream));
    }

    bench(const bench &) = delete;

    ~bench() {
        cudaStreamDestroy(stream);
        cudaFree(device);
        cudaFreeHost(host);
    }

    cudaError_t launch(void (*kernel)(float *), unsigned blocks, unsigned threads,
                       float *argument) const {
        cudaLaunchConfig_t config = {};
        config.gridDim = dim3(blocks);
        config.blockDim = dim3(threads);
        config.stream = stream;
        return cudaLaunchKernelEx(&config, kernel, argument);
    }

    /* Brings the device's floats to `host`. */
    cudaError_t fetch() const {
        assert_cuda(cudaMemcpyAsync(host, device, BYTES, cudaMemcpyDeviceToHost, stream));
        return cudaStreamSynchronize(stream);
    }
};
