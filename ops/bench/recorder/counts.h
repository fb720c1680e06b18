/* The recorder stands in for the CUDA runtime and cuBLAS under the real plug-in. It counts calls
 * and computes nothing, so what time remains is the host's. Downloads leave zeros, unless they were
 * given an answer. */
#pragma once

#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

typedef enum {
    RECORDED_CALLS,    /* of every function of the runtime and of cuBLAS */
    RECORDED_LAUNCHES, /* kernels and products, those in a graph at each of its launches */
    RECORDED_GRAPH_LAUNCHES,
    RECORDED_UPLOADS,
    RECORDED_DOWNLOADS,
    RECORDED_UPLOADED_BYTES,
    RECORDED_DOWNLOADED_BYTES,
    RECORDED_WAITS,
    RECORDED_ALLOCATIONS, /* of device and of pinned memory */
    RECORDED_KINDS
} recorded_kind;

typedef struct {
    uint64_t of[RECORDED_KINDS];
} recorded_counts;

typedef void recorded_counts_function(recorded_counts *counts);

typedef void recorder_answer_function(const void *bytes, size_t count);

/* NULL unless $CLICKD_CUDA_PLUGIN is the recorder, and has been loaded. */
static inline void *recorder_entry(const char *name) {
    const char *path = getenv("CLICKD_CUDA_PLUGIN");
    void *library = path ? dlopen(path, RTLD_NOW | RTLD_NOLOAD) : NULL;
    if (!library)
        return NULL;
    void *entry = dlsym(library, name);
    dlclose(library);
    return entry;
}

/* The calling thread's counts: each has its own, so that no lane waits for another. False without
 * the recorder. */
static inline bool recorder_read_counts(recorded_counts *counts) {
    void *entry = recorder_entry("clickd_recorder_counts");
    if (entry)
        ((recorded_counts_function *)entry)(counts);
    return entry != NULL;
}

/* The function borrows the bytes, which the calling thread's next downloads take in turn. One that
 * finds too few left fails. NULL without the recorder. */
static inline recorder_answer_function *recorder_answerer(void) {
    return (recorder_answer_function *)recorder_entry("clickd_recorder_answer");
}
