/* Streams, events and copies. Work runs as late as CUDA allows, which turns a missing wait or a
 * reused pinned buffer into a wrong result. */
#include "tests/emulator/internal.h"

#include "base/hash.h"

#include <cstring>
#include <deque>

using namespace emulator;

/* Shared, because a wait may outlive the stream that it waits for. */
struct emulator::work_queue {
    std::deque<work> waiting;
    uint64_t seed = 0, done = 0;
    cudaError_t status = cudaSuccess;

    uint64_t end() const {
        return done + waiting.size();
    }

    cudaError_t run_until(uint64_t position) {
        for (; done < position; waiting.pop_front(), done++)
            if (status == cudaSuccess)
                status = waiting.front().run(hash_at(seed, done));
        return status;
    }
};

namespace {

/* As on an H100. A lower number is more urgent. */
constexpr int LEAST_PRIORITY = 0, GREATEST_PRIORITY = -5;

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

struct CUevent_st {
    int card;
    std::shared_ptr<work_queue> queue;
    uint64_t position;
};

cudaError_t emulator::enqueue(cudaStream_t stream, work next) {
    if (!stream)
        return refuse("work was queued on the default stream");
    use_card();
    if (capture *c = stream->capturing.get()) {
        c->recorded.push_back(std::move(next));
        return c->invalid ? cudaErrorStreamCaptureInvalidated : cudaSuccess;
    }
    for (auto count : next.counts) {
        counters.*count += 1;
        counters.urgent_launches += stream->urgent && count == &emulator_counters::launches;
    }
    stream->queue->waiting.push_back(std::move(next));
    return cudaSuccess;
}

cudaError_t emulator::enqueue_launch(cudaStream_t stream, work next) {
    if (stream && stream->card != use_card())
        return refuse("a launch's stream is on another card than the thread's",
                      cudaErrorInvalidResourceHandle);
    return enqueue(stream, std::move(next));
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *leastPriority, int *greatestPriority) {
    *leastPriority = LEAST_PRIORITY;
    *greatestPriority = GREATEST_PRIORITY;
    return cudaSuccess;
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *pStream, unsigned flags, int priority) {
    locked guard(lock);
    if (fault_is("cudaStreamCreate"))
        return cudaErrorMemoryAllocation;
    if (flags != cudaStreamNonBlocking)
        return refuse("only non-blocking streams are emulated");
    *pStream = new CUstream_st{std::make_shared<work_queue>(), use_card(),
                               priority <= GREATEST_PRIORITY, nullptr};
    (*pStream)->queue->seed = setting(EMULATOR_SEED_VARIABLE, 0);
    return cudaSuccess;
}

/* Work that is still queued runs only if a follower asks for it. */
cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    locked guard(lock);
    if (stream->capturing)
        return refuse("a stream was destroyed during its capture", cudaErrorIllegalState);
    delete stream;
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    locked guard(lock);
    if (cudaError_t status = forbid_during_capture("a thread waited during its capture"))
        return status;
    if (stream->capturing)
        return stream->capturing->invalidate("a stream was synchronised during its capture",
                                             cudaErrorStreamCaptureUnsupported);
    use_card();
    if (fault_is("cudaStreamSynchronize"))
        stream->queue->status = cudaErrorIllegalAddress;
    counters.synchronizations++;
    return finish(*stream->queue);
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned /*flags*/) {
    locked guard(lock);
    if (fault_is("cudaEventCreate"))
        return cudaErrorMemoryAllocation;
    *event = new CUevent_st{use_card(), nullptr, 0};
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
    if (event->card != stream->card)
        return refuse("an event is on another card than its stream",
                      cudaErrorInvalidResourceHandle);
    if (stream->capturing)
        return stream->capturing->invalidate("a capture that spans streams is not emulated",
                                             cudaErrorStreamCaptureUnsupported);
    *event = {event->card, stream->queue, stream->queue->end()};
    return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
    locked guard(lock);
    if (fault_is("cudaStreamWaitEvent"))
        return cudaErrorUnknown;
    if (!event->queue)
        return refuse("a stream waits for an event that was never recorded");
    if (stream->capturing)
        return stream->capturing->invalidate("a capture waits for an event outside it",
                                             cudaErrorStreamCaptureIsolation);
    auto wait = [mark = *event](uint64_t) { return mark.queue->run_until(mark.position); };
    return enqueue(stream, {wait, {}});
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
    auto copy = [=](uint64_t) {
        cudaError_t status = check_copy(dst, src, count, upload);
        if (status == cudaSuccess)
            memcpy(dst, src, count);
        return status;
    };
    return enqueue(stream,
                   {copy, {upload ? &emulator_counters::uploads : &emulator_counters::downloads}});
}
