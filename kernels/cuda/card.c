/* The process's one card: finding it, making it each thread's, and its memory. */
#include "kernels/cuda/blas.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { OLDEST_ARCHITECTURE = 75 };

/* Only the first opening writes these, since they may be in use during a later one. */
static int card_number;
char cuda_description[320], cuda_uuid[CARD_UUID_BYTES];

static _Thread_local bool is_current;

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

static bool count_cards(int *count, error *err) {
    cudaError_t result = cudaGetDeviceCount(count);
    if (result == cudaErrorInsufficientDriver)
        return fail_for_driver(err);
    if (result == cudaErrorStubLibrary)
        return fail(err, ERROR_FAILED,
                    "no NVIDIA driver is loaded, only the toolkit's stub; check LD_LIBRARY_PATH");
    if (result == cudaErrorNoDevice || (result == cudaSuccess && *count == 0))
        return fail(err, ERROR_FAILED,
                    "the NVIDIA driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES");
    return cuda_check(result, "start CUDA", err);
}

/* Checks the card, and makes its context. */
static bool start_card(int number, struct cudaDeviceProp *card, error *err) {
    if (!cuda_check(cudaGetDeviceProperties(card, number), "query the GPU", err))
        return false;
    if (card->major * 10 + card->minor < OLDEST_ARCHITECTURE)
        return fail(err, ERROR_FAILED, "%s is too old: it is sm_%d%d, and clickd needs sm_%d",
                    card->name, card->major, card->minor, OLDEST_ARCHITECTURE);
    return cuda_check(cudaSetDevice(number), "use the GPU", err);
}

static bool take_card(uint32_t turn, error *err) {
    int count = 0;
    struct cudaDeviceProp card;
    if (!count_cards(&count, err))
        return false;
    if (cuda_description[0])
        return start_card(card_number, &card, err);
    card_number = (int)(turn % (uint32_t)count);
    if (!start_card(card_number, &card, err))
        return false;
    memcpy(cuda_uuid, card.uuid.bytes, sizeof cuda_uuid);
    char number[24] = "";
    if (count > 1)
        snprintf(number, sizeof number, ", card %d", card_number);
    snprintf(cuda_description, sizeof cuda_description, "%s, sm_%d%d%s", card.name, card.major,
             card.minor, number);
    return true;
}

bool cuda_open_card(uint32_t turn, error *err) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    bool ok = take_card(turn, err) && blas_start(err);
    pthread_mutex_unlock(&lock);
    return ok;
}

cudaError_t cuda_use_card(void) {
    cudaError_t result = is_current ? cudaSuccess : cudaSetDevice(card_number);
    is_current = result == cudaSuccess;
    return result;
}

bool cuda_query_generation(int *generation, error *err) {
    return cuda_check(
        cudaDeviceGetAttribute(generation, cudaDevAttrComputeCapabilityMajor, card_number),
        "query the GPU", err);
}

bool cuda_memory(size_t *free_bytes, size_t *all_bytes, error *err) {
    return cuda_check(cuda_use_card(), "use the GPU", err) &&
           cuda_check(cudaMemGetInfo(free_bytes, all_bytes), "query the GPU's memory", err);
}

/* For 0 bytes CUDA would return NULL, which here means failure. */
static void *allocate_with(cudaError_t (*allocate)(void **, size_t), const char *kind, size_t bytes,
                           error *err) {
    void *memory = NULL;
    cudaError_t result = cuda_use_card();
    if (result == cudaSuccess)
        result = allocate(&memory, size_max(bytes, 1));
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
    if (memory && cuda_use_card() == cudaSuccess)
        (void)cudaFree(memory);
}

void cuda_release_pinned(void *memory) {
    if (memory && cuda_use_card() == cudaSuccess)
        (void)cudaFreeHost(memory);
}
