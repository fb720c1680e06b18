/* A CUDA stream: its copies, its order with other streams, and its first failure. */
#include "kernels/cuda/blas.h"

bool cuda_stream_check(cuda_stream *s, cudaError_t result, const char *action) {
    s->failed = s->failed || !cuda_check(result, action, &s->failure);
    return !s->failed;
}

bool cuda_stream_is_ready(cuda_stream *s) {
    return !s->failed && cuda_stream_check(s, cuda_use_card(), "use the GPU");
}

static stream *create(const backend *self, bool urgent, error *err) {
    cuda_stream *s = memory_zeroed(1, sizeof *s, err);
    if (!s)
        return NULL;
    s->base.backend = self;
    int least = 0, greatest = 0;
    if (cuda_check(cuda_use_card(), "use the GPU", err) &&
        cuda_query_generation(&s->generation, err) &&
        cuda_check(cudaDeviceGetStreamPriorityRange(&least, &greatest), "query the GPU", err) &&
        cuda_check(cudaStreamCreateWithPriority(&s->queue, cudaStreamNonBlocking,
                                                urgent ? greatest : least),
                   "create a GPU stream", err) &&
        cuda_check(cudaEventCreateWithFlags(&s->reached, cudaEventDisableTiming),
                   "create a GPU event", err))
        return &s->base;
    cuda_stream_destroy(&s->base);
    return NULL;
}

stream *cuda_stream_create(const backend *self, unsigned threads, error *err) {
    (void)threads;
    return create(self, false, err);
}

stream *cuda_urgent_stream_create(const backend *self, error *err) {
    return create(self, true, err);
}

/* Nobody is left to hear of a failure here. A follower's wait outlives the event. */
void cuda_stream_destroy(stream *s) {
    cuda_stream *own = cuda_stream_of(s);
    if (own && own->queue) {
        (void)cuda_use_card();
        (void)cudaStreamSynchronize(own->queue);
        blas_close(own);
        if (own->reached)
            (void)cudaEventDestroy(own->reached);
        (void)cudaStreamDestroy(own->queue);
    }
    free(own);
}

static void copy(cuda_stream *s, void *to, const void *from, size_t bytes,
                 enum cudaMemcpyKind direction, const char *action) {
    if (bytes > 0 && cuda_stream_is_ready(s))
        cuda_stream_check(s, cudaMemcpyAsync(to, from, bytes, direction, s->queue), action);
}

void cuda_upload(stream *s, void *device, const void *pinned, size_t bytes) {
    copy(cuda_stream_of(s), device, pinned, bytes, cudaMemcpyHostToDevice, "copy to the GPU");
}

void cuda_download(stream *s, void *pinned, const void *device, size_t bytes) {
    copy(cuda_stream_of(s), pinned, device, bytes, cudaMemcpyDeviceToHost, "copy from the GPU");
}

/* A wait holds on to what the event meant when it was queued, so one event serves every call. */
void cuda_follow(stream *s, stream *leader) {
    cuda_stream *own = cuda_stream_of(s), *ahead = cuda_stream_of(leader);
    if (own == ahead || !cuda_stream_is_ready(own))
        return;
    if (ahead->failed) {
        own->failed = true;
        own->failure = ahead->failure;
    } else if (cuda_stream_check(own, cudaEventRecord(ahead->reached, ahead->queue),
                                 "mark a GPU stream")) {
        cuda_stream_check(own, cudaStreamWaitEvent(own->queue, ahead->reached, 0),
                          "follow a GPU stream");
    }
}

/* Waits even after a failure, so that the caller may release what earlier work uses. */
bool cuda_synchronize(stream *s, error *err) {
    cuda_stream *own = cuda_stream_of(s);
    cuda_stream_check(own, cuda_use_card(), "use the GPU");
    if (cuda_stream_check(own, cudaStreamSynchronize(own->queue), "finish the GPU's work"))
        return true;
    *err = own->failure;
    return false;
}
