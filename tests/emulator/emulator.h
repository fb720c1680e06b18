/* What tests can ask of the CUDA emulator. docs/cuda.md says what it checks and what it cannot. */
#pragma once

#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

/* A number that picks the order of blocks and threads. A stream reads it when it is created. */
#define EMULATOR_SEED_VARIABLE "CLICKD_EMULATOR_SEED"

/* The card's architecture, such as 80. Without it, 75: the oldest that clickd supports. */
#define EMULATOR_CARD_VARIABLE "CLICKD_EMULATOR_CARD"

/* What fails for as long as this is set: no_driver, old_driver, no_device, old_card, or the name of
 * a call, such as cudaMalloc, cudaLaunchKernel, cudaStreamSynchronize or cublasSgemm. With ":PATH"
 * after it, only while that file exists. */
#define EMULATOR_FAULT_VARIABLE "CLICKD_EMULATOR_FAULT"

/* Calls that succeeded, over all streams and threads, since the process started. */
typedef struct {
    uint64_t uploads, downloads, synchronizations;
    uint64_t launches;                  /* of kernels and of cuBLAS's products */
    uint64_t products, tensor_products; /* the second: in 16 bits, with every line aligned */
    uint64_t allocations, releases;     /* of device and of pinned memory */
} emulator_counters;

typedef void emulator_counters_function(emulator_counters *counters);

/* False unless $CLICKD_CUDA_PLUGIN is the emulator, and has been loaded. */
static inline bool emulator_read_counters(emulator_counters *counters) {
    const char *path = getenv("CLICKD_CUDA_PLUGIN");
    void *library = path ? dlopen(path, RTLD_NOW | RTLD_NOLOAD) : NULL;
    if (!library)
        return false;
    void *entry = dlsym(library, "clickd_emulator_counters");
    if (entry)
        ((emulator_counters_function *)entry)(counters);
    dlclose(library);
    return entry != NULL;
}
