/* The recorder's CUDA runtime. Its card is an H100, so the plug-in takes the paths that it would
 * take there. */
#include "ops/bench/recorder/counts.h"
#include "ops/bench/recorder/record.h"

#include "base/memory.h"

#include <string.h>

enum { GENERATION = 9, MULTIPROCESSORS = 132, ALIGNMENT = 256 };
static const size_t CARD_BYTES = (size_t)80 << 30;

struct CUgraph_st {
    uint64_t launches;
};

struct CUgraphExec_st {
    uint64_t launches;
};

struct CUstream_st {
    struct CUgraph_st *capture;
};

static _Thread_local recorded_counts counts;

__attribute__((visibility("default"))) recorded_counts_function clickd_recorder_counts;

void clickd_recorder_counts(recorded_counts *out) {
    *out = counts;
}

static _Thread_local const char *answer;
static _Thread_local size_t answer_bytes;

__attribute__((visibility("default"))) recorder_answer_function clickd_recorder_answer;

void clickd_recorder_answer(const void *bytes, size_t count) {
    answer = bytes;
    answer_bytes = count;
}

static bool take_answer(void *to, size_t bytes) {
    if (bytes > answer_bytes)
        return false;
    memcpy(to, answer, bytes);
    answer += bytes;
    answer_bytes -= bytes;
    return true;
}

cudaError_t record_call(void) {
    counts.of[RECORDED_CALLS]++;
    return cudaSuccess;
}

static cudaError_t record(recorded_kind kind) {
    counts.of[kind]++;
    return record_call();
}

cudaError_t record_launch(cudaStream_t stream) {
    if (!stream->capture)
        return record(RECORDED_LAUNCHES);
    stream->capture->launches++;
    return record_call();
}

static cudaError_t record_creation(const void *made) {
    return made ? record_call() : cudaErrorMemoryAllocation;
}

static cudaError_t record_release(void *memory) {
    free(memory);
    return record_call();
}

#define ONLY_COUNTED(name, ...)                                                                    \
    cudaError_t name(__VA_ARGS__) {                                                                \
        return record_call();                                                                      \
    }

/* The card. */

const char *cudaGetErrorString(cudaError_t result) {
    return "the recorder refused a call";
}

ONLY_COUNTED(cudaSetDevice, int device)

cudaError_t cudaDriverGetVersion(int *version) {
    *version = CUDART_VERSION;
    return record_call();
}

cudaError_t cudaGetDeviceCount(int *count) {
    *count = 1;
    return record_call();
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *card, int device) {
    *card = (struct cudaDeviceProp){.name = "a recorder of calls",
                                    .major = GENERATION,
                                    .multiProcessorCount = MULTIPROCESSORS,
                                    .totalGlobalMem = CARD_BYTES};
    return record_call();
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device) {
    *value = GENERATION;
    return attribute == cudaDevAttrComputeCapabilityMajor ? record_call() : cudaErrorNotSupported;
}

cudaError_t cudaMemGetInfo(size_t *free_bytes, size_t *all_bytes) {
    *free_bytes = *all_bytes = CARD_BYTES;
    return record_call();
}

/* Memory. Nothing touches the device's, so it takes only addresses. */

cudaError_t cudaMalloc(void **memory, size_t bytes) {
    *memory = aligned_alloc(ALIGNMENT, round_up(bytes, ALIGNMENT));
    return *memory ? record(RECORDED_ALLOCATIONS) : cudaErrorMemoryAllocation;
}

cudaError_t cudaMallocHost(void **memory, size_t bytes) {
    return cudaMalloc(memory, bytes);
}

cudaError_t cudaFree(void *memory) {
    return record_release(memory);
}

cudaError_t cudaFreeHost(void *memory) {
    return record_release(memory);
}

/* The plug-in's graphs hold no copies, and one that did would go uncounted. */
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind direction,
                            cudaStream_t stream) {
    if (direction == cudaMemcpyDeviceToDevice)
        return record_launch(stream);
    if (stream->capture)
        return cudaErrorNotSupported;
    if (direction == cudaMemcpyHostToDevice) {
        counts.of[RECORDED_UPLOADED_BYTES] += bytes;
        return record(RECORDED_UPLOADS);
    }
    if (answer_bytes == 0)
        memset(to, 0, bytes);
    else if (!take_answer(to, bytes))
        return cudaErrorInvalidValue;
    counts.of[RECORDED_DOWNLOADED_BYTES] += bytes;
    return record(RECORDED_DOWNLOADS);
}

/* Streams and events. */

cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest) {
    if (least)
        *least = 0;
    if (greatest)
        *greatest = -1;
    return record_call();
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int priority) {
    return record_creation(*stream = calloc(1, sizeof **stream));
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    return record_release(stream);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    return record(RECORDED_WAITS);
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
    return record_creation(*event = malloc(1));
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    return record_release(event);
}

ONLY_COUNTED(cudaEventRecord, cudaEvent_t event, cudaStream_t stream)
ONLY_COUNTED(cudaStreamWaitEvent, cudaStream_t stream, cudaEvent_t event, unsigned flags)

/* Kernels and graphs. */

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *kernel, void **args) {
    return record_launch(config->stream);
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode) {
    return record_creation(stream->capture = calloc(1, sizeof *stream->capture));
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph) {
    *graph = stream->capture;
    stream->capture = NULL;
    return record_call();
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *ready, cudaGraph_t graph,
                                 unsigned long long flags) {
    *ready = malloc(sizeof **ready);
    if (*ready)
        (*ready)->launches = graph->launches;
    return record_creation(*ready);
}

ONLY_COUNTED(cudaGraphUpload, cudaGraphExec_t ready, cudaStream_t stream)

cudaError_t cudaGraphLaunch(cudaGraphExec_t ready, cudaStream_t stream) {
    counts.of[RECORDED_LAUNCHES] += ready->launches;
    return record(RECORDED_GRAPH_LAUNCHES);
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
    return record_release(graph);
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t ready) {
    return record_release(ready);
}

/* nvcc's objects call the first four as they are loaded, and need nothing back. The others are for
 * launches with <<<>>>, which the plug-in never makes. */

#define NVCC_CALLS(name, body)                                                                     \
    void *name(void);                                                                              \
    void *name(void) {                                                                             \
        body;                                                                                      \
    }

NVCC_CALLS(__cudaRegisterFatBinary, return NULL)
NVCC_CALLS(__cudaRegisterFatBinaryEnd, return NULL)
NVCC_CALLS(__cudaRegisterFunction, return NULL)
NVCC_CALLS(__cudaUnregisterFatBinary, return NULL)
NVCC_CALLS(__cudaGetKernel, abort())
NVCC_CALLS(__cudaLaunchKernel, abort())
NVCC_CALLS(__cudaPopCallConfiguration, abort())
