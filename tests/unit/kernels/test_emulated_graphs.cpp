/* What the emulator refuses of captures, graphs and cards. */
#include <thread>

#include "tests/unit/kernels/bare_emulator.h"

static __global__ void add_one(float *value) {
    *value += 1.0f;
}

static void begin_with_a_kernel(const bench &b) {
    assert_cuda(cudaStreamBeginCapture(b.stream, cudaStreamCaptureModeThreadLocal));
    assert_cuda(b.launch(add_one, 1, 1, b.device));
}

static cudaGraphExec_t end_and_instantiate(const bench &b) {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    assert_cuda(cudaStreamEndCapture(b.stream, &graph));
    assert_cuda(cudaGraphInstantiate(&executable, graph, 0));
    assert_cuda(cudaGraphDestroy(graph));
    return executable;
}

TEST(a_graph_runs_when_it_is_launched_and_not_once_it_is_destroyed) {
    bench b;
    begin_with_a_kernel(b);
    cudaGraphExec_t executable = end_and_instantiate(b);
    assert_cuda(cudaGraphLaunch(executable, b.stream));
    assert_cuda(cudaGraphLaunch(executable, b.stream));
    assert_cuda(cudaGraphExecDestroy(executable));
    assert_int_equal(cudaGraphLaunch(executable, b.stream), cudaErrorInvalidValue);
    assert_int_equal(cudaGraphExecDestroy(executable), cudaErrorInvalidValue);
    assert_cuda(b.fetch());
    assert_true(b.host[0] == 2.0f);
}

/* Afterwards the stream works again, and has run nothing of the capture. */
static void assert_invalidates(const bench &b, cudaError_t expected,
                               const std::function<cudaError_t()> &call) {
    cudaGraph_t graph = nullptr;
    begin_with_a_kernel(b);
    assert_int_equal(call(), expected);
    assert_int_equal(b.launch(add_one, 1, 1, b.device), cudaErrorStreamCaptureInvalidated);
    assert_int_equal(cudaStreamEndCapture(b.stream, &graph), cudaErrorStreamCaptureInvalidated);
    assert_null(graph);
    assert_cuda(b.fetch());
    assert_true(b.host[0] == 0.0f);
}

TEST(allocating_releasing_and_waiting_invalidate_a_capture) {
    bench b, other;
    void *memory = nullptr;
    const cudaError_t illegal = cudaErrorStreamCaptureUnsupported;
    assert_invalidates(b, illegal, [&] { return cudaMalloc(&memory, 1); });
    assert_invalidates(b, illegal, [&] { return cudaMallocHost(&memory, 1); });
    assert_invalidates(b, illegal, [&] { return cudaFree(other.device); });
    assert_invalidates(b, illegal, [&] { return cudaFreeHost(other.host); });
    assert_invalidates(b, illegal, [&] { return cudaStreamSynchronize(b.stream); });
    assert_invalidates(b, illegal, [&] { return cudaStreamSynchronize(other.stream); });
}

TEST(an_outside_event_or_graph_invalidates_a_capture) {
    bench b, other;
    cudaEvent_t event = nullptr;
    assert_cuda(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    assert_cuda(cudaEventRecord(event, other.stream));
    assert_invalidates(b, cudaErrorStreamCaptureIsolation,
                       [&] { return cudaStreamWaitEvent(b.stream, event, 0); });
    begin_with_a_kernel(other);
    cudaGraphExec_t executable = end_and_instantiate(other);
    assert_invalidates(b, cudaErrorStreamCaptureUnsupported,
                       [&] { return cudaGraphLaunch(executable, b.stream); });
    assert_cuda(cudaGraphExecDestroy(executable));
    assert_cuda(cudaEventDestroy(event));
}

static cudaError_t on_a_new_thread(const std::function<cudaError_t()> &call) {
    cudaError_t status = cudaErrorUnknown;
    std::thread([&] { status = call(); }).join();
    return status;
}

TEST(a_capture_binds_only_its_own_thread_and_stream) {
    bench b, other;
    void *memory = nullptr;
    cudaGraph_t graph = nullptr;
    begin_with_a_kernel(b);
    assert_cuda(on_a_new_thread([&] { return cudaMalloc(&memory, 1); }));
    assert_cuda(on_a_new_thread([&] { return cudaFree(memory); }));
    assert_cuda(on_a_new_thread([&] { return cudaStreamSynchronize(other.stream); }));
    assert_int_equal(on_a_new_thread([&] { return cudaStreamEndCapture(b.stream, &graph); }),
                     cudaErrorStreamCaptureWrongThread);
    assert_cuda(cudaGraphExecDestroy(end_and_instantiate(b)));
    assert_invalidates(b, cudaErrorStreamCaptureUnsupported, [&] {
        return on_a_new_thread([&] { return cudaStreamSynchronize(b.stream); });
    });
}

TEST(a_thread_launches_only_on_its_own_card) {
    setenv(EMULATOR_CARDS_VARIABLE, "2", 1);
    assert_int_equal(cudaSetDevice(2), cudaErrorInvalidDevice);
    assert_cuda(cudaSetDevice(1));
    bench b;
    begin_with_a_kernel(b);
    cudaGraphExec_t executable = end_and_instantiate(b);
    assert_int_equal(on_a_new_thread([&] { return b.launch(add_one, 1, 1, b.device); }),
                     cudaErrorInvalidResourceHandle);
    assert_int_equal(on_a_new_thread([&] { return cudaGraphLaunch(executable, b.stream); }),
                     cudaErrorInvalidResourceHandle);
    assert_cuda(cudaGraphExecDestroy(executable));
    assert_cuda(cudaSetDevice(0));
}

int main() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(a_graph_runs_when_it_is_launched_and_not_once_it_is_destroyed),
        cmocka_unit_test(allocating_releasing_and_waiting_invalidate_a_capture),
        cmocka_unit_test(an_outside_event_or_graph_invalidates_a_capture),
        cmocka_unit_test(a_capture_binds_only_its_own_thread_and_stream),
        cmocka_unit_test(a_thread_launches_only_on_its_own_card),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
