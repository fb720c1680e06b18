/* The card, which is the first that CUDA_VISIBLE_DEVICES leaves, and its memory. */
#include "kernels/cuda/operations.h"

enum { OLDEST_ARCHITECTURE = 75 };

bool cuda_check(cudaError_t result, const char *action, error *err) {
    return result == cudaSuccess || fail(err, ERROR_FAILED, "cannot %s: %s (CUDA error %d)", action,
                                         cudaGetErrorString(result), result);
}

/* The runtime gives one error for a driver that is old and for none at all. */
static bool fail_for_driver(error *err) {
    int version = 0;
    if (cudaDriverGetVersion(&version) != cudaSuccess || version == 0)
        return fail(err, ERROR_FAILED, "no NVIDIA driver is installed");
    return fail(err, ERROR_FAILED,
                "the NVIDIA driver is too old: it runs CUDA %d.%d and this build needs %d; update "
                "the driver, or build with an older toolkit",
                version / 1000, version % 1000 / 10, CUDART_VERSION / 1000);
}

static bool find_card(error *err) {
    int count = 0;
    cudaError_t result = cudaGetDeviceCount(&count);
    if (result == cudaErrorInsufficientDriver)
        return fail_for_driver(err);
    if (result == cudaErrorStubLibrary)
        return fail(err, ERROR_FAILED,
                    "no NVIDIA driver is loaded, only the toolkit's stub; check LD_LIBRARY_PATH");
    if (result == cudaErrorNoDevice || (result == cudaSuccess && count == 0))
        return fail(err, ERROR_FAILED,
                    "the NVIDIA driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES");
    return cuda_check(result, "start CUDA", err);
}

bool cuda_open_card(struct cudaDeviceProp *card, error *err) {
    if (!find_card(err) || !cuda_check(cudaGetDeviceProperties(card, 0), "query the GPU", err))
        return false;
    if (card->major * 10 + card->minor < OLDEST_ARCHITECTURE)
        return fail(err, ERROR_FAILED, "%s is too old: it is sm_%d%d, and clickd needs sm_%d",
                    card->name, card->major, card->minor, OLDEST_ARCHITECTURE);
    return cuda_check(cudaSetDevice(0), "use the GPU", err);
}

/* For 0 bytes CUDA would return NULL, which here means failure. */
static void *allocate_with(cudaError_t (*allocate)(void **, size_t), const char *kind, size_t bytes,
                           error *err) {
    void *memory = NULL;
    cudaError_t result = allocate(&memory, size_max(bytes, 1));
    if (result == cudaSuccess)
        return memory;
    error_set(err, ERROR_FAILED, "cannot allocate %zu bytes of %s memory: %s", bytes, kind,
              cudaGetErrorString(result));
    return NULL;
}

void *cuda_allocate(size_t bytes, error *err) {
    return allocate_with(cudaMalloc, "GPU", bytes, err);
}

void *cuda_allocate_pinned(size_t bytes, error *err) {
    return allocate_with(cudaMallocHost, "pinned", bytes, err);
}

/* Releasing fails only once the context is broken, and then every stream says so. */
void cuda_release(void *memory) {
    if (memory)
        (void)cudaFree(memory);
}

void cuda_release_pinned(void *memory) {
    if (memory)
        (void)cudaFreeHost(memory);
}
