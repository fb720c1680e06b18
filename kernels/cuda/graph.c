/* Graphs: operations that are recorded once, and then queued with one launch. */
#include "kernels/cuda/blas.h"

struct graph {
    cudaGraphExec_t executable;
    const stream *recorder; /* whose cuBLAS workspace the graph's products use */
};

/* CUDA's limits on a capture bind only this thread, so others may go on allocating and waiting. A
 * capture that has begun is ended whatever happens, or the stream could never run again. */
static bool capture(cuda_stream *s, void (*queue)(void *context), void *context,
                    cudaGraph_t *captured) {
    if (!cuda_stream_check(s, cudaStreamBeginCapture(s->queue, cudaStreamCaptureModeThreadLocal),
                           "begin the capture"))
        return false;
    queue(context);
    return cuda_stream_check(s, cudaStreamEndCapture(s->queue, captured), "end the capture");
}

/* Without the upload, the first replay would pay for it. */
static bool record_into(graph *g, cuda_stream *s, void (*queue)(void *context), void *context) {
    cudaGraph_t captured = NULL;
    bool ok =
        blas_prepare(s) && capture(s, queue, context, &captured) &&
        cuda_stream_check(s, cudaGraphInstantiate(&g->executable, captured, 0), "instantiate it") &&
        cuda_stream_check(s, cudaGraphUpload(g->executable, s->queue), "upload it");
    if (captured)
        (void)cudaGraphDestroy(captured);
    return ok;
}

/* Nothing that failed here was meant to run yet, so the stream is left as it was. */
graph *cuda_record(stream *s, void (*queue)(void *context), void *context, error *err) {
    cuda_stream *own = cuda_stream_of(s);
    bool had_failed = own->failed;
    graph *g = memory_zeroed(1, sizeof *g, err);
    if (!g)
        return NULL;
    g->recorder = s;
    if (record_into(g, own, queue, context))
        return g;
    *err = own->failure;
    error_add_place(err, "recording a GPU graph");
    own->failed = had_failed;
    cuda_graph_destroy(g);
    return NULL;
}

void cuda_replay(stream *s, graph *g) {
    assert(g->recorder == s);
    cuda_stream *own = cuda_stream_of(s);
    if (cuda_stream_is_ready(own))
        cuda_stream_check(own, cudaGraphLaunch(g->executable, own->queue), "launch a GPU graph");
}

void cuda_graph_destroy(graph *g) {
    if (g && g->executable && cuda_use_card() == cudaSuccess)
        (void)cudaGraphExecDestroy(g->executable);
    free(g);
}
