/* Arenas: their limit, and the reuse of their memory. */
#include "base/arena.h"
#include "tests/unit/check.h"

TEST(allocations_are_zeroed_aligned_and_apart_even_after_a_reset) {
    enum { COUNT = 200 };
    error err;
    arena memory = {0};
    unsigned char *blocks[COUNT];
    for (int round = 0; round < 2; round++, arena_reset(&memory)) {
        for (size_t i = 1; i < COUNT; i++) {
            assert_ok(blocks[i] = arena_allocate(&memory, i, 7, &err));
            assert_int_equal((uintptr_t)blocks[i] % _Alignof(max_align_t), 0);
            assert_true(blocks[i][0] == 0 && blocks[i][7 * i - 1] == 0);
            memset(blocks[i], (int)i, 7 * i);
        }
        for (size_t i = 1; i < COUNT; i++)
            assert_true(blocks[i][0] == i && blocks[i][7 * i - 1] == i);
    }
    arena_free(&memory);
}

TEST(the_limit_holds_until_a_reset) {
    error err;
    arena memory = {.limit = 1024};
    assert_fails_with(arena_allocate(&memory, 1025, 1, &err), "more than 1024 bytes");
    assert_ok(arena_allocate(&memory, 2, 512, &err));
    assert_fails_with(arena_copy(&memory, span_of(""), &err), "more than 1024 bytes");
    assert_int_equal(err.kind, ERROR_INVALID);
    arena_reset(&memory);
    assert_ok(arena_allocate(&memory, 1024, 1, &err));
    arena_free(&memory);
}

TEST(a_size_that_overflows_is_refused) {
    error err;
    arena memory = {0};
    assert_null(arena_allocate(&memory, SIZE_MAX / 2 + 2, 2, &err));
    assert_null(arena_allocate(&memory, 1, SIZE_MAX - 3, &err));
}

TEST(steady_use_reuses_the_same_memory) {
    error err;
    arena memory = {0};
    assert_ok(arena_allocate(&memory, 1, 1, &err));
    void *first = arena_allocate(&memory, 100000, 1, &err);
    arena_reset(&memory);
    assert_ptr_equal(arena_allocate(&memory, 100000, 1, &err), first);
    arena_free(&memory);
}

TEST(texts_are_copied_whole_and_terminated) {
    error err;
    arena memory = {0};
    assert_string_equal(arena_copy(&memory, (span){"label", 3}, &err), "lab");
    assert_string_equal(arena_copy(&memory, (span){0}, &err), "");
    assert_int_equal(strlen(arena_format(&memory, &err, "%9000d", 1)), 9000);
    arena_free(&memory);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(allocations_are_zeroed_aligned_and_apart_even_after_a_reset),
        cmocka_unit_test(the_limit_holds_until_a_reset),
        cmocka_unit_test(a_size_that_overflows_is_refused),
        cmocka_unit_test(steady_use_reuses_the_same_memory),
        cmocka_unit_test(texts_are_copied_whole_and_terminated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
