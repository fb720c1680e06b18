/* The plug-in's one export, and the table that it returns. It uses the first card that
 * CUDA_VISIBLE_DEVICES leaves. */
#include "kernels/cuda/operations.h"

#include <pthread.h>
#include <stdio.h>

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

/* Checks the driver and the card, and makes its context. */
static bool cuda_open_card(struct cudaDeviceProp *card, error *err) {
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

static void *cuda_allocate(size_t bytes, error *err) {
    return allocate_with(cudaMalloc, "GPU", bytes, err);
}

static void *cuda_allocate_pinned(size_t bytes, error *err) {
    return allocate_with(cudaMallocHost, "pinned", bytes, err);
}

/* Releasing fails only once the context is broken, and then every stream says so. */
void cuda_release(void *memory) {
    if (memory)
        (void)cudaFree(memory);
}

static void cuda_release_pinned(void *memory) {
    if (memory)
        (void)cudaFreeHost(memory);
}

static char description[320];

static const backend table = {
    .name = "cuda",
    .description = description,
    .shares_host_memory = false,
    .allocate = cuda_allocate,
    .release = cuda_release,
    .allocate_pinned = cuda_allocate_pinned,
    .release_pinned = cuda_release_pinned,
    .stream_create = cuda_stream_create,
    .stream_destroy = cuda_stream_destroy,
    .upload = cuda_upload,
    .download = cuda_download,
    .follow = cuda_follow,
    .synchronize = cuda_synchronize,
    .packed_floats = cuda_packed_floats,
    .pack = cuda_pack,
    .gemm = cuda_gemm,
    .copy_rows = cuda_copy_rows,
    .gather_sum = cuda_gather_sum,
    .pair_dot = cuda_pair_dot,
    .map = cuda_map,
    .column_sum = cuda_column_sum,
    .normalize = cuda_normalize,
    .logloss = cuda_logloss,
    .optimize = cuda_optimize,
};

/* Only the first opening writes, since the table may be in use during a later one. */
static void describe(const struct cudaDeviceProp *card) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    if (!description[0])
        snprintf(description, sizeof description, "%s, sm_%d%d", card->name, card->major,
                 card->minor);
    pthread_mutex_unlock(&lock);
}

__attribute__((visibility("default"))) backend_open_function clickd_backend_open;

const backend *clickd_backend_open(uint32_t abi, uint32_t turn, error *err) {
    (void)turn;
    if (abi != BACKEND_ABI) {
        error_set(err, ERROR_FAILED,
                  "the CUDA plug-in is from another build of clickd (its interface is version %d, "
                  "the program's is %u); install the two together",
                  BACKEND_ABI, abi);
        return NULL;
    }
    struct cudaDeviceProp card;
    if (!cuda_open_card(&card, err))
        return NULL;
    describe(&card);
    return &table;
}
