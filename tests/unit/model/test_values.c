/* What a value means, however it came. The hashes are from Python's xxhash.xxh3_64_intdigest. */
#include "base/hash.h"
#include "base/memory.h"
#include "model/features/values.h"
#include "tests/unit/check.h"

#include <math.h>

#define TOKEN(text, origin)                                                                        \
    (&(column){                                                                                    \
        .kind = VALUES_TOKENS, .tokens = &(token){text, sizeof(text) - 1, origin}, .count = 1})
#define TEXT(text) TOKEN(text, TOKEN_TEXT)
#define JSON_FLOAT(text) TOKEN(text, TOKEN_DOUBLE)
#define INTEGER(value) (&(column){.kind = VALUES_IDS, .ids = &(int64_t){value}, .count = 1})
#define FLOAT(value) (&(column){.kind = VALUES_NUMBERS, .numbers = &(float){value}, .count = 1})
#define DOUBLE(value) (&(column){.kind = VALUES_DOUBLES, .doubles = &(double){value}, .count = 1})
#define WORDS(...)                                                                                 \
    { (const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__})) }

#define MISSING 0xdeadU

static value_rules rules;

static void use_rules(uint32_t version, feature_settings f) {
    error err;
    assert_ok(value_rules_init(&rules, &(data_settings){.value_rules = version}, &f, &err));
}

static int use_defaults(void **state) {
    (void)state;
    use_rules(CURRENT_VALUE_RULES, (feature_settings){.type = FEATURE_ID});
    return 0;
}

static bool read_id(const column *c, uint64_t *id, error *err) {
    bool present = false, ok = value_as_id(&rules, c, 0, id, &present, err);
    *id = present ? *id : MISSING;
    return ok;
}

static uint64_t id_of(const column *c) {
    error err;
    uint64_t id;
    assert_ok(read_id(c, &id, &err));
    return id;
}

static uint64_t id_of_word(const char *text) {
    token t = token_of(span_of(text));
    return id_of(&(column){.tokens = &t, .count = 1});
}

static void assert_spellings(uint64_t id, name_list words) {
    for (size_t i = 0; i < words.count; i++)
        if (id_of_word(words.items[i]) != id)
            fail_msg("\"%s\" is another id", words.items[i]);
}

static void assert_text(name_list words) {
    for (size_t i = 0; i < words.count; i++)
        assert_spellings(hash_bytes(words.items[i], strlen(words.items[i])),
                         (name_list){words.items + i, 1});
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
    assert_int_equal(id_of(TEXT("-")), 0xde2fb8d1c1a20f76);
    assert_int_equal(id_of(TEXT("1e3")), 0xd50a998f1ee9a736);
    assert_int_equal(id_of(TEXT("\xc3\xa9")), 0xf7940a006cf10cb3);
    assert_int_equal(id_of(TEXT("18446744073709551616")), 0x7be2153177db3e37);
    assert_int_equal(id_of(TEXT("-9223372036854775809")), 0x9ab25cd2cd1dc0cb);
}

TEST(a_fraction_is_the_same_id_on_every_path) {
    assert_int_equal(id_of(TEXT("0.1")), 0x8c32a5fa76d5c8a2);
    assert_int_equal(id_of(JSON_FLOAT("0.1")), 0x8c32a5fa76d5c8a2);
    assert_int_equal(id_of(FLOAT(0.1f)), 0x8c32a5fa76d5c8a2);
    assert_int_equal(id_of(DOUBLE(0.1f)), 0x8c32a5fa76d5c8a2);
    assert_spellings(0x8c32a5fa76d5c8a2,
                     (name_list)WORDS("0.10", ".1", "1e-01", "1.0E-1", "0.100000000000000000",
                                      "0.10000000000000001", "1.000000000000000056e-01",
                                      "0.10000000149011612", "1.000000014901161194e-01"));
    assert_int_equal(id_of(JSON_FLOAT("1234567890.1609459201")),
                     id_of_word("1234567890.1609459201"));
}

TEST(each_spelling_of_a_boolean_or_an_integer_is_one_id) {
    assert_spellings(
        1, (name_list)WORDS("true", "True", "TRUE", "t", "1.00", " 1", "True\t", "1.", "1e+00"));
    assert_spellings(
        0, (name_list)WORDS("false", "False", "FALSE", "f", "0.000", ".0", "-0.00", "0E-18"));
    assert_spellings(100000, (name_list)WORDS("1e+05", "1E+5", "1.0E5", "100000.00",
                                              "1.000000000000000000e+05"));
    assert_spellings(0 - (uint64_t)12345678, (name_list)WORDS("-1.2345678E7", "-12345678.000"));
    assert_spellings(UINT64_MAX, (name_list)WORDS("18446744073709551615.000000"));
    assert_int_equal(id_of(INTEGER((int64_t)hash_bytes("True", 4))), 1);
}

TEST(text_that_only_resembles_a_number_or_a_word_stays_itself) {
    assert_text((name_list)WORDS("68e01234", "1e5", "12e+5", "5e-840", "1.2.3", "01.5", "+1.5", ".",
                                 "1e+", "1.5e", "1234567890.1609459201", "1 5", "T", "tRue", "Nan",
                                 "Null", "none", "na", "inf", "2024-01-05", "e-5"));
}

TEST(the_words_for_a_missing_value_are_no_ids_and_no_numbers) {
    name_list words = WORDS("\\N", "NULL", "null", "None", "NA", "N/A", "n/a", "#N/A", "<NA>",
                            "nan", "NaN", "-nan", "NaT");
    assert_spellings(MISSING, words);
    for (size_t i = 0; i < words.count; i++) {
        token t = token_of(span_of(words.items[i]));
        assert_true(isnan(number_of(&(column){.tokens = &t, .count = 1})));
    }
    assert_int_equal(id_of(INTEGER((int64_t)hash_bytes("NULL", 4))), MISSING);
}

TEST(a_features_own_missing_values_replace_the_words) {
    use_rules(2, (feature_settings){.type = FEATURE_IDS, .missing = WORDS("0", "<pad>")});
    assert_spellings(MISSING, (name_list)WORDS("0", "0.0", "false", "<pad>", ""));
    assert_true(id_of(INTEGER(0)) == MISSING && id_of(FLOAT(0)) == MISSING);
    assert_text((name_list)WORDS("NA", "null"));
    assert_int_equal(id_of(INTEGER(1024)), 1024);

    use_rules(2, (feature_settings){.type = FEATURE_NUMBER, .missing = WORDS("-1", "?")});
    const column *gaps[] = {TEXT("-1.0"), INTEGER(-1), FLOAT(-1), TEXT(" ?"), TEXT("NA"), NULL};
    error err;
    float x;
    for (const column **c = gaps; *c; c++) {
        assert_ok(value_as_feature_number(&rules, *c, 0, &x, &err));
        assert_true(isnan(x));
    }
    assert_ok(value_as_feature_number(&rules, TEXT("-1.5"), 0, &x, &err));
    assert_true(x == -1.5f);
    assert_fails_with(value_as_feature_number(&rules, TEXT("??"), 0, &x, &err), "is not a number");
}

TEST(a_verbatim_feature_keeps_spellings_apart) {
    use_rules(2, (feature_settings){.type = FEATURE_ID, .verbatim = true});
    assert_text((name_list)WORDS("1.10", "1.1", "f", "true", "1e+05", "7.00"));
    assert_spellings(7, (name_list)WORDS("7", "7.0"));
    assert_spellings(MISSING, (name_list)WORDS("NULL"));
}

TEST(the_first_rules_give_the_ids_that_stored_models_have) {
    use_rules(FIRST_VALUE_RULES, (feature_settings){.type = FEATURE_ID});
    assert_int_equal(id_of(TEXT(" 7")), 0x47386c7bb647eff2);
    assert_int_equal(id_of(TEXT(".0")), 0xd2d6d7bdb44972a4);
    assert_int_equal(id_of(TEXT("1.00")), 0xff3f63b8cb499cc8);
    assert_int_equal(id_of(TEXT("NaN")), 0x43de75858bed490b);
    assert_text((name_list)WORDS("True", "true", "NULL", "1e+05", "0.10"));
    assert_int_equal(id_of(JSON_FLOAT("0.10")), id_of_word("0.10"));
    assert_int_equal(id_of(DOUBLE(0.1f)), id_of_word("0.10000000149011612"));
    assert_int_equal(id_of(FLOAT(0x1p53f)), (uint64_t)1 << 53);
}

TEST(id_0_is_real_and_an_empty_value_is_missing) {
    assert_int_equal(id_of(TEXT("0")), 0);
    assert_int_equal(id_of(TEXT("0.0")), 0);
    assert_int_equal(id_of(INTEGER(0)), 0);
    assert_int_equal(id_of(FLOAT(-0.0f)), 0);
    assert_int_equal(id_of(TEXT("")), MISSING);
    assert_int_equal(id_of(FLOAT(NAN)), MISSING);
}

TEST(an_id_whose_float_has_lost_digits_is_refused) {
    error err;
    uint64_t id;
    assert_int_equal(id_of(FLOAT(16777215)), 16777215);
    assert_int_equal(id_of(DOUBLE(0x1p53 - 1)), 9007199254740991);
    assert_fails_with(read_id(FLOAT(16777217.0f), &id, &err), "16777216 came as a 32-bit float");
    assert_fails_with(read_id(TOKEN("-16777220", TOKEN_SINGLE), &id, &err), "above 2^24");
    assert_fails_with(read_id(JSON_FLOAT("1e16"), &id, &err), "came as a float");
    assert_fails_with(read_id(TEXT("1.2345678901234568e+18"), &id, &err), "above 2^53");
    assert_fails_with(read_id(TEXT("1.23457E+11"), &id, &err), "last digits are lost");
    assert_fails_with(read_id(TEXT("1.2345845e+08"), &id, &err), "last digits are lost");
    assert_int_equal(id_of(TEXT("1.234567e+06")), 1234567);
    assert_fails_with(read_id(DOUBLE(0x1p53), &id, &err), "above 2^53");
    assert_fails_with(read_id(DOUBLE(INFINITY), &id, &err), "above 2^53");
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
        cmocka_unit_test_setup(an_integer_is_the_same_id_on_every_path, use_defaults),
        cmocka_unit_test_setup(integers_are_exact_over_all_of_int64_and_uint64, use_defaults),
        cmocka_unit_test_setup(any_other_text_is_its_xxh3_hash, use_defaults),
        cmocka_unit_test_setup(a_fraction_is_the_same_id_on_every_path, use_defaults),
        cmocka_unit_test_setup(each_spelling_of_a_boolean_or_an_integer_is_one_id, use_defaults),
        cmocka_unit_test_setup(text_that_only_resembles_a_number_or_a_word_stays_itself,
                               use_defaults),
        cmocka_unit_test_setup(the_words_for_a_missing_value_are_no_ids_and_no_numbers,
                               use_defaults),
        cmocka_unit_test_setup(a_features_own_missing_values_replace_the_words, use_defaults),
        cmocka_unit_test_setup(a_verbatim_feature_keeps_spellings_apart, use_defaults),
        cmocka_unit_test_setup(the_first_rules_give_the_ids_that_stored_models_have, use_defaults),
        cmocka_unit_test_setup(id_0_is_real_and_an_empty_value_is_missing, use_defaults),
        cmocka_unit_test_setup(an_id_whose_float_has_lost_digits_is_refused, use_defaults),
        cmocka_unit_test_setup(a_number_is_the_same_on_every_path, use_defaults),
        cmocka_unit_test_setup(an_empty_value_or_nan_is_a_missing_number, use_defaults),
        cmocka_unit_test_setup(infinity_and_text_are_not_numbers, use_defaults),
        cmocka_unit_test_setup(a_label_has_several_spellings, use_defaults),
        cmocka_unit_test_setup(a_missing_or_odd_label_is_an_error_and_never_a_0, use_defaults),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
