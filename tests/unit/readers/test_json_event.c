#include "model/features/json_event.h"

#include "tests/unit/readers/fixture.h"

static arena memory;

static json_event parse(const char *text) {
    error err;
    json_event event;
    arena_reset(&memory);
    assert_ok(json_event_parse(span_of(text), &memory, &event, &err));
    return event;
}

static void assert_refused(const char *text, const char *message) {
    error err;
    json_event event;
    arena_reset(&memory);
    assert_fails_with(json_event_parse(span_of(text), &memory, &event, &err), message);
    assert_int_equal(err.kind, ERROR_INVALID);
}

static void assert_token(token t, span text, bool is_float) {
    if (!span_equal((span){t.data, t.size}, text) || (t.origin != TOKEN_TEXT) != is_float)
        fail_msg("\"%.*s\" (origin %d) is not \"%s\"", (int)t.size, t.data, t.origin, text.data);
}

static const char *event_with_value(const char *value) {
    static char text[256];
    assert_true(strlen(value) < 200);
    stpcpy(stpcpy(stpcpy(text, "{\"features\":{\"x\":"), value), "}}");
    return text;
}

static void assert_value(const char *json, span text, bool is_float) {
    assert_token(parse(event_with_value(json)).examples.features[0].tokens[0], text, is_float);
}

TEST(an_event_is_one_row_of_token_columns) {
    json_event e = parse("{\"label\": 1, \"weight\": 2.5, \"batch_id\": \"b-1\", \"features\": "
                         "{\"I1\": 3, \"genres\": [\"a\", null, 7], \"none\": []}}");
    const column *features = e.examples.features;
    assert_int_equal(e.examples.count, 1);
    assert_int_equal(e.examples.feature_count, 3);
    assert_token(e.examples.labels->tokens[0], span_of("1"), false);
    assert_token(e.examples.weights->tokens[0], span_of("2.5"), true);
    assert_true(span_is(e.batch_id, "b-1") && e.impression.size == 0 && e.click.size == 0);
    assert_true(span_is(features[0].name, "I1") && features[0].kind == VALUES_TOKENS);
    assert_true(features[0].count == 1 && features[0].length_count == 0);
    assert_true(features[1].count == 3 && features[1].length_count == 1);
    assert_int_equal(features[1].lengths[0], 3);
    assert_token(features[1].tokens[0], span_of("a"), false);
    assert_token(features[1].tokens[1], span_of(""), false);
    assert_token(features[1].tokens[2], span_of("7"), false);
    assert_true(features[2].count == 0 && features[2].length_count == 1);
    assert_int_equal(features[2].lengths[0], 0);
}

TEST(impressions_and_clicks_have_ids_and_no_label) {
    json_event e = parse("{\"impression\": \"imp-1\", \"features\": {}}");
    assert_true(span_is(e.impression, "imp-1") && !e.examples.labels && !e.examples.weights);
    e = parse("{\"click\": 18446744073709551616, \"batch_id\": -7}");
    assert_true(span_is(e.click, "18446744073709551616") && span_is(e.batch_id, "-7"));
    assert_refused("{\"click\": 1.5}", "byte 10: click: expected a string or an integer");
    assert_refused("{\"batch_id\": true}", "expected a string or an integer");
    assert_refused("{\"impression\": [1]}", "expected a string or an integer");
}

TEST(null_is_absent_except_as_a_label) {
    json_event e =
        parse("{\"label\": null, \"weight\": null, \"batch_id\": null, \"features\": null}");
    assert_token(e.examples.labels->tokens[0], span_of(""), false);
    assert_true(!e.examples.weights && e.batch_id.size == 0 && e.examples.feature_count == 0);
}

TEST(literals_keep_their_text_and_only_64_bit_integers_are_exact) {
    const char *exact[] = {"0",    "-1",   "18446744073709551615", "-9223372036854775808",
                           "true", "false"};
    const char *floats[] = {"1.0",
                            "1e3",
                            "-2.5E-7",
                            "1e+2",
                            "18446744073709551616",
                            "-9223372036854775809",
                            "100000000000000000000",
                            "NaN",
                            "Infinity",
                            "-Infinity"};
    for (size_t i = 0; i < COUNT_OF(exact); i++)
        assert_value(exact[i], span_of(exact[i]), false);
    for (size_t i = 0; i < COUNT_OF(floats); i++)
        assert_value(floats[i], span_of(floats[i]), true);
}

TEST(strings_are_unescaped_to_utf8) {
    assert_value("\"\\\"\\\\\\/\\b\\f\\n\\r\\t\"", BYTES("\"\\/\b\f\n\r\t"), false);
    assert_value("\"\\u0000\\u00E9\\u20ac\\ud83d\\ude00\xc3\xa9\"",
                 BYTES("\0\xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80\xc3\xa9"), false);
    assert_non_null(parse("{\"l\\u0061bel\": 1}").examples.labels);
}

TEST(plain_strings_are_borrowed) {
    const char *text = "{\"click\": \"caf\xc3\xa9\"}";
    assert_ptr_equal(parse(text).click.data, strstr(text, "caf"));
}

TEST(a_byte_order_mark_and_white_space_may_surround_the_event) {
    assert_non_null(parse("\xef\xbb\xbf \r\n{ \"label\"\t: 1 }\n").examples.labels);
}

TEST(values_that_are_not_json_are_refused) {
    const char *values[] = {"01",
                            "1.",
                            ".5",
                            "+1",
                            "1e",
                            "-",
                            "0x1",
                            "nan",
                            "True",
                            "'a'",
                            "[1,]",
                            "[1 2]",
                            "1,",
                            "\"a\nb\"",
                            "\"\\x\"",
                            "\"\\u12\"",
                            "\"\\ud83d\"",
                            "\"\\ude00\"",
                            "\"\\ud83d\\u0041\"",
                            "\"\xe9\"",
                            "\"\xc0\xaf\"",
                            "\"\xed\xa0\x80\"",
                            "\"\xf4\x90\x80\x80\"",
                            "\"\xe2\x82\""};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        assert_refused(event_with_value(values[i]), "byte ");
}

TEST(errors_give_the_offset_and_the_cause) {
    assert_refused("", "byte 0: expected a JSON object, but the text ends");
    assert_refused("{\"label\": 1} {}", "byte 13: expected nothing after the object");
    assert_refused("{\"label\": 1, \"label\": 0}", "byte 13: the key \"label\" is repeated");
    assert_refused("{\"feature\": {}}",
                   "byte 1: unknown key \"feature\"; the nearest is \"features\"");
    assert_refused("{\"features\": [1]}", "byte 13: expected an object");
    assert_refused("{\"label\": [1]}", "byte 10: label: expected a string, a number");
    assert_refused(event_with_value("{\"a\": \"b\"}"),
                   "feature x: an object is a value only with a number");
    assert_refused(event_with_value("[[1]]"), "byte 18: feature x: a nested array");
}

TEST(a_large_event_is_read_whole_or_meets_the_arenas_limit) {
    enum { COUNT = 5000 };
    byte_list text = {0};
    append(&text, span_of("{\"features\": {"));
    for (int i = 0; i < COUNT; i++)
        append_format(&text, "\"f%d\": [0, 1, 2, 3, %d]%s", i, i, i + 1 < COUNT ? "," : "}}");
    columns examples = parse(text.items).examples;
    assert_int_equal(examples.feature_count, COUNT);
    for (int i = 0; i < COUNT; i++)
        assert_int_equal(strtol(examples.features[i].tokens[4].data, NULL, 10), i);
    for (memory.limit = 1; memory.limit < 2000; memory.limit += 16)
        assert_refused(text.items, "bytes of memory");
    memory.limit = 0;
    free(text.items);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_event_is_one_row_of_token_columns),
        cmocka_unit_test(impressions_and_clicks_have_ids_and_no_label),
        cmocka_unit_test(null_is_absent_except_as_a_label),
        cmocka_unit_test(literals_keep_their_text_and_only_64_bit_integers_are_exact),
        cmocka_unit_test(strings_are_unescaped_to_utf8),
        cmocka_unit_test(plain_strings_are_borrowed),
        cmocka_unit_test(a_byte_order_mark_and_white_space_may_surround_the_event),
        cmocka_unit_test(values_that_are_not_json_are_refused),
        cmocka_unit_test(errors_give_the_offset_and_the_cause),
        cmocka_unit_test(a_large_event_is_read_whole_or_meets_the_arenas_limit),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&memory);
    return failures;
}
