/* Capture and graphs. A graph is the list of work that one stream recorded. */
#include "tests/emulator/internal.h"

#include "base/hash.h"

#include <algorithm>
#include <deque>
#include <set>

using namespace emulator;

struct CUgraph_st {
    std::vector<work> nodes;
};

struct CUgraphExec_st {
    std::shared_ptr<const std::vector<work>> nodes; /* null once it is destroyed */
};

namespace {

thread_local std::vector<capture *> own_captures;
std::set<capture *> all_captures;

/* None is ever removed, so that using a destroyed one is certain to show. */
std::deque<CUgraphExec_st> &executables() {
    static auto *all = new std::deque<CUgraphExec_st>;
    return *all;
}

cudaError_t check_use(cudaGraphExec_t graph, cudaStream_t stream) {
    if (!graph || !graph->nodes)
        return refuse("a graph was used after it was destroyed");
    if (stream && stream->capturing)
        return stream->capturing->invalidate("a graph was queued on a stream that is capturing",
                                             cudaErrorStreamCaptureUnsupported);
    return cudaSuccess;
}

cudaError_t run_nodes(const std::vector<work> &nodes, uint64_t random) {
    size_t lost = fault_is("wrong_graphs") ? 1 : 0;
    for (size_t i = 0; i + lost < nodes.size(); i++)
        if (cudaError_t status = nodes[i].run(hash_at(random, i)))
            return status;
    return cudaSuccess;
}

} // namespace

cudaError_t capture::invalidate(const char *reason, cudaError_t status) {
    invalid = true;
    return refuse(reason, status);
}

cudaError_t emulator::forbid_during_capture(const char *reason) {
    cudaError_t status = cudaSuccess;
    for (capture *c : own_captures)
        status = c->invalidate(reason, cudaErrorStreamCaptureUnsupported);
    return status;
}

void emulator::invalidate_all_captures(const char *reason) {
    for (capture *c : all_captures)
        c->invalidate(reason, cudaErrorStreamCaptureUnsupported);
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
    locked guard(lock);
    if (fault_is("cudaStreamBeginCapture"))
        return cudaErrorUnknown;
    if (!stream || mode != cudaStreamCaptureModeThreadLocal)
        return refuse("only a thread-local capture of a created stream is emulated");
    if (stream->capturing)
        return refuse("a stream began a second capture", cudaErrorIllegalState);
    stream->capturing = std::make_unique<capture>();
    own_captures.push_back(stream->capturing.get());
    all_captures.insert(stream->capturing.get());
    return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *pGraph) {
    locked guard(lock);
    *pGraph = nullptr;
    if (!stream->capturing)
        return refuse("a stream ended a capture that it had not begun", cudaErrorIllegalState);
    auto own = std::find(own_captures.begin(), own_captures.end(), stream->capturing.get());
    if (own == own_captures.end())
        return refuse("another thread ended a capture", cudaErrorStreamCaptureWrongThread);
    all_captures.erase(*own);
    own_captures.erase(own);
    std::unique_ptr<capture> ended = std::move(stream->capturing);
    if (ended->invalid || fault_is("cudaStreamEndCapture"))
        return cudaErrorStreamCaptureInvalidated;
    *pGraph = new CUgraph_st{std::move(ended->recorded)};
    return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
    locked guard(lock);
    delete graph;
    return cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *pGraphExec, cudaGraph_t graph,
                                 unsigned long long flags) {
    locked guard(lock);
    if (fault_is("cudaGraphInstantiate"))
        return cudaErrorMemoryAllocation;
    if (!graph || flags != 0)
        return refuse("only a captured graph, with no flags, can be instantiated");
    use_card();
    executables().push_back({std::make_shared<const std::vector<work>>(graph->nodes)});
    *pGraphExec = &executables().back();
    counters.live_graphs++;
    return cudaSuccess;
}

/* As in CUDA, a launch that is already queued still runs. */
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec) {
    locked guard(lock);
    if (cudaError_t status = check_use(graphExec, nullptr))
        return status;
    use_card();
    graphExec->nodes = nullptr;
    counters.live_graphs--;
    return cudaSuccess;
}

cudaError_t cudaGraphUpload(cudaGraphExec_t graphExec, cudaStream_t stream) {
    locked guard(lock);
    return fault_is("cudaGraphUpload") ? cudaErrorMemoryAllocation : check_use(graphExec, stream);
}

/* It launches kernels, so it fails when they do. */
cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream) {
    locked guard(lock);
    if (fault_is("cudaGraphLaunch") || fault_is("cudaLaunchKernel"))
        return cudaErrorLaunchOutOfResources;
    if (cudaError_t status = check_use(graphExec, stream))
        return status;
    work all = {[nodes = graphExec->nodes](uint64_t random) { return run_nodes(*nodes, random); },
                {&emulator_counters::graph_launches}};
    for (const work &node : *graphExec->nodes)
        all.counts.insert(all.counts.end(), node.counts.begin(), node.counts.end());
    return enqueue_launch(stream, std::move(all));
}
