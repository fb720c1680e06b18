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

/* How many cards there are; 1 without it. A back end's description names its card among several. */
#define EMULATOR_CARDS_VARIABLE "CLICKD_EMULATOR_CARDS"

/* The bytes of memory that each card has; 8 GiB without it. */
#define EMULATOR_MEMORY_VARIABLE "CLICKD_EMULATOR_MEMORY"

/* What fails for as long as this is set: no_driver, old_driver, no_device, old_card, no_algorithm,
 * or the name of a call, such as cudaMalloc, cudaLaunchKernel (which fails graphs too),
 * cudaGraphLaunch, cudaStreamSynchronize or cublasLtMatmul. Two faults report nothing:
 * wrong_16_bit_products adds 1 to each sum of 16-bit factors, and wrong_graphs leaves out a graph's
 * last kernel. With ":PATH" after it, a fault lasts only while that file exists. */
#define EMULATOR_FAULT_VARIABLE "CLICKD_EMULATOR_FAULT"

/* Calls that succeeded, over all streams and threads, since the process started. What a graph holds
 * counts at each of its launches, and not when it is recorded. */
typedef struct {
    uint64_t uploads, downloads, synchronizations;
    uint64_t launches;        /* of kernels and of cuBLASLt's products */
    uint64_t urgent_launches; /* those of them on a stream of the highest priority */
    uint64_t graph_launches;
    uint64_t products;
    uint64_t tensor_products;       /* in 16 bits, meeting cuBLAS's conditions for tensor cores */
    uint64_t unaligned_products;    /* in 16 bits, missing them */
    uint64_t heuristics;            /* choices of an algorithm */
    uint64_t allocations, releases; /* of device and of pinned memory */
    uint64_t live_graphs;           /* instantiated, and not yet destroyed */
    uint64_t cards_taken;           /* a bit for each card on which a context was made */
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
