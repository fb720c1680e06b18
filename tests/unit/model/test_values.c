/* What a value means, however it came. The hashes are from Python's xxhash.xxh3_64_intdigest. */
#include "model/features/values.h"
#include "tests/unit/check.h"

#include <math.h>

#define TOKEN(text, from_float)                                                                    \
    (&(column){.kind = VALUES_TOKENS, .tokens = &(token){text, sizeof(text) - 1, from_float}})
#define TEXT(text) TOKEN(text, false)
#define JSON_FLOAT(text) TOKEN(text, true)
#define INTEGER(value) (&(column){.kind = VALUES_IDS, .ids = &(int64_t){value}})
#define FLOAT(value) (&(column){.kind = VALUES_NUMBERS, .numbers = &(float){value}})

#define MISSING 0xdeadU

static bool read_id(const column *c, uint64_t *id, error *err) {
    bool present = false, ok = value_as_id(c, 0, id, &present, err);
    *id = present ? *id : MISSING;
    return ok;
}

static uint64_t id_of(const column *c) {
    error err;
    uint64_t id;
    assert_ok(read_id(c, &id, &err));
    return id;
}

static float number_of(const column *c) {
    error err;
    float number;
    assert_ok(value_as_number(c, 0, &number, &err));
    return number;
}

static float label_of(const column *c) {
    error err;
    float label;
    assert_ok(value_as_label(c, 0, &label, &err));
    return label;
}

TEST(an_integer_is_the_same_id_on_every_path) {
    assert_int_equal(id_of(TEXT("12")), 12);
    assert_int_equal(id_of(TEXT("12.0")), 12);
    assert_int_equal(id_of(JSON_FLOAT("1.2e1")), 12);
    assert_int_equal(id_of(INTEGER(12)), 12);
    assert_int_equal(id_of(FLOAT(12)), 12);
    assert_int_equal(id_of(TEXT("-2")), UINT64_MAX - 1);
    assert_int_equal(id_of(TEXT("-2.0")), UINT64_MAX - 1);
    assert_int_equal(id_of(JSON_FLOAT("-2e0")), UINT64_MAX - 1);
    assert_int_equal(id_of(INTEGER(-2)), UINT64_MAX - 1);
    assert_int_equal(id_of(FLOAT(-2)), UINT64_MAX - 1);
}

TEST(integers_are_exact_over_all_of_int64_and_uint64) {
    assert_int_equal(id_of(TEXT("9007199254740993")), 9007199254740993U);
    assert_int_equal(id_of(TEXT("9223372036854775807")), INT64_MAX);
    assert_int_equal(id_of(TEXT("-9223372036854775808")), (uint64_t)1 << 63);
    assert_int_equal(id_of(TEXT("18446744073709551615")), UINT64_MAX);
    assert_int_equal(id_of(TEXT("18446744073709551615.0")), UINT64_MAX);
}

TEST(any_other_text_is_its_xxh3_hash) {
    assert_int_equal(id_of(TEXT("68fd1e64")), 0x00b0431058060b4d);
    assert_int_equal(id_of(TEXT("007")), 0x00983b6dd0c94d82);
    assert_int_equal(id_of(TEXT("-07")), 0x632b6e831b0cf2ec);
    assert_int_equal(id_of(TEXT("+5")), 0xab3befc5852f7b8e);
    assert_int_equal(id_of(TEXT(" 7")), 0x47386c7bb647eff2);
    assert_int_equal(id_of(TEXT("-")), 0xde2fb8d1c1a20f76);
    assert_int_equal(id_of(TEXT(".0")), 0xd2d6d7bdb44972a4);
    assert_int_equal(id_of(TEXT("1.00")), 0xff3f63b8cb499cc8);
    assert_int_equal(id_of(TEXT("1e3")), 0xd50a998f1ee9a736);
    assert_int_equal(id_of(TEXT("NaN")), 0x43de75858bed490b);
    assert_int_equal(id_of(TEXT("\xc3\xa9")), 0xf7940a006cf10cb3);
    assert_int_equal(id_of(TEXT("18446744073709551616")), 0x7be2153177db3e37);
    assert_int_equal(id_of(TEXT("-9223372036854775809")), 0x9ab25cd2cd1dc0cb);
}

TEST(a_fraction_is_the_same_id_on_every_path) {
    assert_int_equal(id_of(TEXT("0.1")), 0x8c32a5fa76d5c8a2);
    assert_int_equal(id_of(JSON_FLOAT("0.1")), 0x8c32a5fa76d5c8a2);
    assert_int_equal(id_of(FLOAT(0.1f)), 0x8c32a5fa76d5c8a2);
}

TEST(id_0_is_real_and_an_empty_value_is_missing) {
    assert_int_equal(id_of(TEXT("0")), 0);
    assert_int_equal(id_of(TEXT("0.0")), 0);
    assert_int_equal(id_of(INTEGER(0)), 0);
    assert_int_equal(id_of(FLOAT(-0.0f)), 0);
    assert_int_equal(id_of(TEXT("")), MISSING);
    assert_int_equal(id_of(FLOAT(NAN)), MISSING);
}

TEST(an_id_that_came_as_a_float_above_2_to_the_53_is_refused) {
    error err;
    uint64_t id;
    assert_int_equal(id_of(FLOAT(0x1p53f)), (uint64_t)1 << 53);
    assert_fails_with(read_id(JSON_FLOAT("1e16"), &id, &err), "the id 1e16 came as a float");
    assert_fails_with(read_id(FLOAT(-0x1p54f), &id, &err), "above 2^53");
    assert_fails_with(read_id(FLOAT(INFINITY), &id, &err), "above 2^53");
    assert_int_equal(err.kind, ERROR_INVALID);
}

TEST(a_number_is_the_same_on_every_path) {
    assert_true(number_of(TEXT("-3")) == -3 && number_of(INTEGER(-3)) == -3);
    assert_true(number_of(TEXT("0.1")) == 0.1f && number_of(FLOAT(0.1f)) == 0.1f);
    assert_true(number_of(TEXT(" 2.5e1\t")) == 25 && number_of(TEXT("007")) == 7);
    assert_true(number_of(TEXT("1e-30")) == 1e-30f);
    assert_true(number_of(TEXT("18446744073709551616")) == 0x1p64f);
    assert_true(number_of(TEXT("True")) == 1 && number_of(TEXT("false")) == 0);
    assert_false(signbit(number_of(TEXT("-0"))) || signbit(number_of(FLOAT(-0.0f))));
}

TEST(an_empty_value_or_nan_is_a_missing_number) {
    assert_true(isnan(number_of(TEXT(""))) && isnan(number_of(TEXT("  "))));
    assert_true(isnan(number_of(TEXT("NaN"))) && isnan(number_of(FLOAT(NAN))));
}

TEST(infinity_and_text_are_not_numbers) {
    error err;
    float x;
    assert_fails_with(value_as_number(TEXT("-inf"), 0, &x, &err), "-inf is not finite");
    assert_fails_with(value_as_number(FLOAT(INFINITY), 0, &x, &err), "inf is not finite");
    assert_fails_with(value_as_number(TEXT("1e39"), 0, &x, &err), "1e+39 is not finite");
    assert_fails_with(value_as_number(TEXT("12,5,1"), 0, &x, &err), "\"12,5,1\" is not a number");
    assert_fails_with(value_as_number(TEXT("0x10"), 0, &x, &err), "is not a number");
    assert_fails_with(value_as_number(TEXT("1\0002"), 0, &x, &err), "is not a number");
    assert_int_equal(err.kind, ERROR_INVALID);
}

TEST(a_label_has_several_spellings) {
    const column *clicks[] = {TEXT("1"), TEXT("1.0"), TEXT("true"), INTEGER(1), FLOAT(1), NULL};
    const column *others[] = {TEXT("0"),   TEXT("0.0"), TEXT("false"), TEXT("-1"),
                              INTEGER(-1), FLOAT(0),    NULL};
    for (const column **c = clicks; *c; c++)
        assert_true(label_of(*c) == 1);
    for (const column **c = others; *c; c++)
        assert_true(label_of(*c) == 0);
}

TEST(a_missing_or_odd_label_is_an_error_and_never_a_0) {
    error err;
    float label;
    assert_fails_with(value_as_label(TEXT(""), 0, &label, &err), "the label is missing");
    assert_fails_with(value_as_label(FLOAT(NAN), 0, &label, &err), "the label is missing");
    assert_fails_with(value_as_label(TEXT("yes"), 0, &label, &err), "\"yes\" is not a label");
    assert_fails_with(value_as_label(INTEGER(2), 0, &label, &err), "\"2\" is not a label");
    assert_fails_with(value_as_label(FLOAT(0.5f), 0, &label, &err), "\"0.5\" is not a label");
    assert_fails_with(value_as_label(FLOAT(INFINITY), 0, &label, &err), "\"inf\" is not a label");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_integer_is_the_same_id_on_every_path),
        cmocka_unit_test(integers_are_exact_over_all_of_int64_and_uint64),
        cmocka_unit_test(any_other_text_is_its_xxh3_hash),
        cmocka_unit_test(a_fraction_is_the_same_id_on_every_path),
        cmocka_unit_test(id_0_is_real_and_an_empty_value_is_missing),
        cmocka_unit_test(an_id_that_came_as_a_float_above_2_to_the_53_is_refused),
        cmocka_unit_test(a_number_is_the_same_on_every_path),
        cmocka_unit_test(an_empty_value_or_nan_is_a_missing_number),
        cmocka_unit_test(infinity_and_text_are_not_numbers),
        cmocka_unit_test(a_label_has_several_spellings),
        cmocka_unit_test(a_missing_or_odd_label_is_an_error_and_never_a_0),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
