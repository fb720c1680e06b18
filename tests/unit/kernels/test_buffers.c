/* Device buffers and transfers, on the CPU or on $CLICKD_CUDA_PLUGIN. */
#include "kernels/buffers.h"
#include "tests/unit/kernels/words.h"

static const backend *device;
static stream *s;

static int open_stream(void **state) {
    (void)state;
    device = backend_under_test();
    s = new_stream(device);
    return 0;
}

static int close_stream(void **state) {
    (void)state;
    device->stream_destroy(s);
    return 0;
}

TEST(a_buffer_is_reused_until_it_is_too_small) {
    error err;
    device_buffer buffer = {0};
    assert_ok(device_buffer_reserve(&buffer, s, 0, &err));
    assert_non_null(buffer.data);
    assert_ok(device_buffer_reserve(&buffer, s, 10000, &err));
    assert_int_equal((uintptr_t)buffer.data % BACKEND_ALIGNMENT, 0);
    device_buffer before = buffer;
    assert_true(before.capacity >= 10000);
    assert_ok(device_buffer_reserve(&buffer, s, 1, &err));
    assert_ok(device_buffer_reserve(&buffer, s, before.capacity, &err));
    assert_memory_equal(&buffer, &before, sizeof buffer);
    assert_ok(device_buffer_reserve(&buffer, s, before.capacity + 1, &err));
    assert_true(buffer.capacity > before.capacity);
    device_buffer_free(&buffer, device);
    assert_null(buffer.data);
}

TEST(growing_waits_for_work_on_the_old_memory) {
    error err;
    device_buffer buffer = {0};
    words in = words_create(device, 100, 7), out = words_create(device, 100, 0);
    assert_ok(device_buffer_reserve(&buffer, s, 100 * sizeof(uint32_t), &err));
    device->upload(s, buffer.data, in.host, 100 * sizeof(uint32_t));
    device->download(s, out.host, buffer.data, 100 * sizeof(uint32_t));
    assert_ok(device_buffer_reserve(&buffer, s, 100000, &err));
    assert_true(words_count_from(&out, 7));
    device_buffer_free(&buffer, device);
    words_destroy(&in);
    words_destroy(&out);
}

static void cross_and_return(transfer *t, uint32_t count) {
    error err;
    assert_ok(transfer_begin(t, s, 2 * transfer_room(count), &err));
    mirrored in = transfer_take(t, count), out = transfer_take(t, count);
    assert_int_equal((uintptr_t)out.device % BACKEND_ALIGNMENT, 0);
    assert_int_equal(in.host == in.device, device->shares_host_memory);
    for (uint32_t i = 0; i < count; i++) {
        ((uint32_t *)in.host)[i] = count + i;
        ((uint32_t *)out.host)[i] = 0;
    }
    transfer_upload(t, s);
    device->copy_rows(s, &(copy_rows_args){in.device, 1, NULL, out.device, 1, NULL, count, 1});
    transfer_download(t, s);
    assert_ok(device->synchronize(s, &err));
    assert_true(words_count_from(&(words){.host = out.host, .count = count}, count));
}

TEST(a_transfer_carries_its_arrays_both_ways_as_it_grows) {
    transfer t = {0};
    cross_and_return(&t, 0);
    cross_and_return(&t, 3);
    cross_and_return(&t, 5001);
    const char *host = t.host;
    cross_and_return(&t, 65);
    assert_ptr_equal(t.host, host);
    transfer_free(&t, device);
}

static void *no_memory(size_t bytes, error *err) {
    error_set(err, ERROR_FAILED, "no room for %zu bytes", bytes);
    return NULL;
}

static void fail_to_grow(transfer *t, const backend *scarce) {
    error err;
    s->backend = scarce;
    bool grown = transfer_begin(t, s, 2 * t->device.capacity, &err);
    s->backend = device;
    assert_fails_with(grown, "no room");
}

TEST(a_transfer_that_could_not_grow_works_again_later) {
    transfer t = {0};
    cross_and_return(&t, 100);
    backend scarce = *device;
    scarce.allocate = no_memory;
    fail_to_grow(&t, &scarce);
    cross_and_return(&t, 100);
    if (!device->shares_host_memory) {
        scarce = *device;
        scarce.allocate_pinned = no_memory;
        fail_to_grow(&t, &scarce);
        cross_and_return(&t, 100);
    }
    transfer_free(&t, device);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_buffer_is_reused_until_it_is_too_small),
        cmocka_unit_test(growing_waits_for_work_on_the_old_memory),
        cmocka_unit_test(a_transfer_carries_its_arrays_both_ways_as_it_grows),
        cmocka_unit_test(a_transfer_that_could_not_grow_works_again_later),
    };
    return cmocka_run_group_tests(tests, open_stream, close_stream);
}
