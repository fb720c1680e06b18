/* Streams, events and copies. Work runs as late as CUDA allows, which turns a missing wait or a
 * reused pinned buffer into a wrong result. */
#include "tests/emulator/internal.h"

#include "base/hash.h"

#include <cstring>
#include <deque>
#include <memory>

using namespace emulator;

namespace {

/* Shared, because a wait may outlive the stream that it waits for. */
struct work_queue {
    std::deque<work> waiting;
    uint64_t seed = 0, done = 0;
    cudaError_t status = cudaSuccess;

    uint64_t end() const {
        return done + waiting.size();
    }

    cudaError_t run_until(uint64_t position) {
        for (; done < position; waiting.pop_front(), done++)
            if (status == cudaSuccess)
                status = waiting.front()(hash_at(seed, done));
        return status;
    }
};

cudaError_t finish(work_queue &queue) {
    set_device_access(true);
    cudaError_t status = queue.run_until(queue.end());
    set_device_access(false);
    return status;
}

cudaError_t check_copy(void *to, const void *from, size_t bytes, bool upload) {
    if (!is_allocated(memory_kind::device, upload ? to : from, bytes))
        return refuse("a copy's device side is not within live device memory");
    if (!is_allocated(memory_kind::pinned, upload ? from : to, bytes))
        return refuse("a copy's host side is not within live pinned memory");
    return cudaSuccess;
}

} // namespace

struct CUstream_st {
    std::shared_ptr<work_queue> queue;
};

struct CUevent_st {
    std::shared_ptr<work_queue> queue;
    uint64_t position;
};

cudaError_t emulator::enqueue(cudaStream_t stream, work next) {
    if (!stream)
        return refuse("work was queued on the default stream");
    stream->queue->waiting.push_back(std::move(next));
    return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *pStream, unsigned flags) {
    if (fault_is("cudaStreamCreate"))
        return cudaErrorMemoryAllocation;
    if (flags != cudaStreamNonBlocking)
        return refuse("only non-blocking streams are emulated");
    *pStream = new CUstream_st{std::make_shared<work_queue>()};
    if (const char *seed = getenv(EMULATOR_SEED_VARIABLE))
        (*pStream)->queue->seed = strtoull(seed, nullptr, 10);
    return cudaSuccess;
}

/* Work that is still queued runs only if a follower asks for it. */
cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    locked guard(lock);
    delete stream;
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    locked guard(lock);
    if (fault_is("cudaStreamSynchronize"))
        stream->queue->status = cudaErrorIllegalAddress;
    counters.synchronizations++;
    return finish(*stream->queue);
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned /*flags*/) {
    if (fault_is("cudaEventCreate"))
        return cudaErrorMemoryAllocation;
    *event = new CUevent_st{};
    return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    locked guard(lock);
    delete event;
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    locked guard(lock);
    if (fault_is("cudaEventRecord"))
        return cudaErrorUnknown;
    *event = {stream->queue, stream->queue->end()};
    return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
    locked guard(lock);
    if (fault_is("cudaStreamWaitEvent"))
        return cudaErrorUnknown;
    if (!event->queue)
        return refuse("a stream waits for an event that was never recorded");
    return enqueue(stream,
                   [mark = *event](uint64_t) { return mark.queue->run_until(mark.position); });
}

/* Checked again when it runs, since either side may have been released by then. */
cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count, cudaMemcpyKind kind,
                            cudaStream_t stream) {
    locked guard(lock);
    if (fault_is("cudaMemcpyAsync"))
        return cudaErrorUnknown;
    bool upload = kind == cudaMemcpyHostToDevice;
    if (!upload && kind != cudaMemcpyDeviceToHost)
        return refuse("only uploads and downloads are emulated");
    if (cudaError_t status = check_copy(dst, src, count, upload))
        return status;
    (upload ? counters.uploads : counters.downloads)++;
    return enqueue(stream, [=](uint64_t) {
        cudaError_t status = check_copy(dst, src, count, upload);
        if (status == cudaSuccess)
            memcpy(dst, src, count);
        return status;
    });
}
