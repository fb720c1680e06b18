/* What the emulator's files share. Every call from outside holds one lock, and so does the work
 * that it runs; everything declared here expects that lock to be held. */
#pragma once

#include "tests/emulator/emulator.h"

#include <cuda_runtime_api.h>

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

namespace emulator {

extern std::mutex lock;
using locked = std::lock_guard<std::mutex>;

extern emulator_counters counters;

bool fault_is(const char *name);

/* The number in an environment variable. */
uint64_t setting(const char *variable, uint64_t otherwise);

/* 75 for sm_75. */
int architecture();

/* The calling thread's card. As in CUDA, using it makes its context, which counts as taking it. */
int use_card();

/* Says on standard error how the caller misused CUDA, and returns `status`. */
cudaError_t refuse(const char *reason, cudaError_t status = cudaErrorInvalidValue);

enum class memory_kind { device, pinned };

/* Whether the bytes lie within one live allocation of that kind. */
bool is_allocated(memory_kind kind, const void *start, size_t bytes);

/* Opens device memory to the calling thread, or closes it again. */
void set_device_access(bool open);

/* Work runs when its stream, or one that waits for it, is synchronised, and no sooner. It gets
 * a random word that depends on the stream's seed and on its place in the stream. */
struct work {
    std::function<cudaError_t(uint64_t random)> run;
    std::vector<uint64_t emulator_counters::*> counts; /* each time that it is queued to run */
};

/* Queues work, or records it if the stream is capturing. */
cudaError_t enqueue(cudaStream_t stream, work next);

/* As `enqueue`, for kernels and graphs, which only the stream's own card can launch. */
cudaError_t enqueue_launch(cudaStream_t stream, work next);

/* A stream's capture, from its beginning to its end. */
struct capture {
    std::vector<work> recorded;
    bool invalid = false;

    /* For a call that conflicts with it. */
    cudaError_t invalidate(const char *reason, cudaError_t status);
};

/* Fails, and invalidates them, if the calling thread has begun captures. */
cudaError_t forbid_during_capture(const char *reason);

/* For a call that conflicts with the captures of all threads. */
void invalidate_all_captures(const char *reason);

struct work_queue;

} // namespace emulator

struct CUstream_st {
    std::shared_ptr<emulator::work_queue> queue;
    int card;
    bool urgent;
    std::unique_ptr<emulator::capture> capturing;
};
