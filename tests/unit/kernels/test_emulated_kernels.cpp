/* Barriers and vector loads, as the emulator runs them. */
#include "tests/unit/kernels/bare_emulator.h"

constexpr unsigned THREADS = 1024, BLOCKS = 3;

/* Leaves each block's sum in its first float. Threads end as soon as they are done. */
template <bool WAITS> static __global__ void add_by_halves(float *values) {
    __shared__ float sums[THREADS];
    float *own = values + size_t{blockIdx.x} * THREADS;
    sums[threadIdx.x] = own[threadIdx.x];
    __syncthreads();
    for (unsigned half = THREADS / 2; half > threadIdx.x; half /= 2) {
        sums[threadIdx.x] += sums[threadIdx.x + half];
        if (WAITS)
            __syncthreads();
    }
    if (threadIdx.x == 0)
        *own = sums[0];
}

static unsigned right_sums(void (*kernel)(float *)) {
    bench b;
    assert_cuda(b.launch(kernel, BLOCKS, THREADS, b.device));
    assert_cuda(b.fetch());
    unsigned right = 0;
    for (unsigned first = 0; first < BLOCKS * THREADS; first += THREADS) {
        unsigned sum = THREADS / 2 * (2 * first + THREADS - 1);
        right += b.host[first] == static_cast<float>(sum);
    }
    return right;
}

TEST(barriers_work_in_a_loop_and_a_missing_one_shows) {
    assert_int_equal(right_sums(add_by_halves<true>), BLOCKS);
    assert_int_equal(right_sums(add_by_halves<false>), 0);
}

static __global__ void wait_apart(float *values) {
    if (threadIdx.x == 5)
        __syncthreads();
    values[threadIdx.x] = 0.0f;
    __syncthreads();
}

TEST(a_barrier_that_other_live_threads_pass_by_is_refused) {
    bench b;
    assert_cuda(b.launch(wait_apart, 1, 32, b.device));
    assert_int_equal(b.fetch(), cudaErrorLaunchFailure);
    assert_int_equal(right_sums(add_by_halves<true>), BLOCKS);
}

static __global__ void take_fourth(float *values) {
    *values = __ldg(reinterpret_cast<const float4 *>(values)).w;
}

TEST(a_vector_load_must_be_aligned_and_on_the_device) {
    bench sound, shifted, on_host;
    assert_cuda(sound.launch(take_fourth, 1, 1, sound.device + 4));
    assert_cuda(sound.fetch());
    assert_true(sound.host[4] == 7.0f);
    assert_cuda(shifted.launch(take_fourth, 1, 1, shifted.device + 2));
    assert_int_equal(shifted.fetch(), cudaErrorMisalignedAddress);
    assert_cuda(on_host.launch(take_fourth, 1, 1, on_host.host));
    assert_int_equal(on_host.fetch(), cudaErrorIllegalAddress);
}

int main() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(barriers_work_in_a_loop_and_a_missing_one_shows),
        cmocka_unit_test(a_barrier_that_other_live_threads_pass_by_is_refused),
        cmocka_unit_test(a_vector_load_must_be_aligned_and_on_the_device),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
