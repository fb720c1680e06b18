/* Errors on their way up. */
#include "tests/unit/check.h"

#include <errno.h>

TEST(an_error_gains_places_and_keeps_its_kind) {
    error err;
    assert_false(fail(&err, ERROR_INVALID, "\"%s\" is not a number", "100%s"));
    assert_false(fail_at(&err, "column %s", "I4"));
    assert_false(fail_at(&err, "day_3.tsv:%d", 1207));
    assert_string_equal(err.message, "day_3.tsv:1207: column I4: \"100%s\" is not a number");
    assert_int_equal(err.kind, ERROR_INVALID);
}

TEST(a_message_may_quote_the_one_that_it_replaces) {
    error err;
    error_set(&err, ERROR_FAILED, "model.dim differs");
    error_set(&err, ERROR_USAGE, "no fit: %s; use clickd load", err.message);
    assert_string_equal(err.message, "no fit: model.dim differs; use clickd load");
}

TEST(a_long_message_is_cut_off_at_every_length) {
    for (int width = ERROR_MESSAGE_SIZE - 12; width < ERROR_MESSAGE_SIZE + 4; width++) {
        error err;
        memset(&err, 'x', sizeof err);
        error_set(&err, ERROR_FAILED, "cause");
        error_add_place(&err, "%-*s", width, "place");
        size_t whole = (size_t)width + strlen(": cause"), most = sizeof err.message - 1;
        assert_int_equal(strnlen(err.message, sizeof err.message), whole < most ? whole : most);
        assert_memory_equal(err.message, "place ", 6);
    }
}

TEST(only_a_full_disk_is_worth_a_retry) {
    error err;
    errno = ENOSPC;
    assert_false(fail_errno(&err, "cannot write %s", "journal"));
    assert_string_equal(err.message, "cannot write journal: No space left on device");
    assert_int_equal(err.kind, ERROR_EXHAUSTED);
    errno = EACCES;
    assert_false(fail_errno(&err, "journal"));
    assert_int_equal(err.kind, ERROR_FAILED);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_error_gains_places_and_keeps_its_kind),
        cmocka_unit_test(a_message_may_quote_the_one_that_it_replaces),
        cmocka_unit_test(a_long_message_is_cut_off_at_every_length),
        cmocka_unit_test(only_a_full_disk_is_worth_a_retry),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
