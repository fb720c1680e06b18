/* Lists that are written as one text, as the tools named here print them. */
#include "base/memory.h"
#include "model/features/list_text.h"
#include "tests/unit/check.h"

#include <stdio.h>

/* Writes each value as <value> or <value*weight>. */
static bool show(void *out, span value, span weight, error *err) {
    (void)err;
    fprintf(out, "<%.*s%s%.*s>", (int)value.size, value.data, weight.size > 0 ? "*" : "",
            (int)weight.size, weight.size > 0 ? weight.data : "");
    return true;
}

static bool split(const char *separator, const char *text, char shown[200], error *err) {
    arena memory = {0};
    FILE *out = fmemopen(shown, 200, "w");
    bool ok =
        list_text_split(&(list_reader){span_of(separator), &memory, show, out}, span_of(text), err);
    fclose(out);
    arena_free(&memory);
    return ok;
}

static void assert_split(const char *separator, const char *text, const char *expected) {
    char shown[200] = "", alone[200];
    error err;
    assert_ok(split(separator, text, shown, &err));
    assert_string_equal(shown, expected);
    snprintf(alone, sizeof alone, "<%s>", text);
    if (list_text_is_one_value(span_of(text), span_of(separator)))
        assert_string_equal(shown, alone);
}

TEST(each_tools_list_has_the_same_values) {
    const char *const lists[] = {"a|b",
                                 " a | b ",
                                 "['a', 'b']",
                                 "[\"a\",\"b\"]",
                                 "['a' 'b']",
                                 "['a'\n 'b']",
                                 "[a, b]",
                                 "{a,b}",
                                 "{\"a\",b}",
                                 "{'a', 'b'}",
                                 "[np.str_('a'), np.str_('b')]",
                                 "['a|b']",
                                 "[a]|[b]"};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        assert_split("|", lists[i], "<a><b>");
    assert_split("|", "('a', 'b')", "<a><b>");
    assert_split("|", "(158,)", "<158>");
    assert_split("|", "(np.int64(1), 2)", "<1><2>");
    assert_split("|", "(none)", "<(none)>");
    assert_split("|", "(a) b,c|(d)", "<(a) b,c><(d)>");
    assert_split(",", "[1, 2]", "<1><2>");
    assert_split(" ", "[1, 2]", "<1><2>");
    assert_split("::", "1::2", "<1><2>");
}

TEST(numpy_puts_only_spaces_between_numbers) {
    assert_split("|", "[  1 -20\n 300]", "<1><-20><300>");
    assert_split("|", "[1.  2.5 nan 1.e+05]", "<1.><2.5><><1.e+05>");
    assert_split("|", "[ True False]", "<True><False>");
    assert_split("|", "['a' None 'b']", "<a><><b>");
    assert_split("|", "[np.int64(1), np.float32(0.5)]", "<1><0.5>");
    assert_split("|", "[New York, 3 rooms]", "<New York><3 rooms>");
}

TEST(quotes_hold_commas_and_escapes) {
    assert_split("|", "['a, b', \"it's\", 'say \\'x\\'']", "<a, b><it's><say 'x'>");
    assert_split("|", "[\"caf\\u00e9\", 'caf\\xe9', \"\\ud83d\\ude00\", '\\U0001f600']",
                 "<caf\xc3\xa9><caf\xc3\xa9><\xf0\x9f\x98\x80><\xf0\x9f\x98\x80>");
    assert_split("|", "['a\\\\b', 'c\\nd', '\\u12']", "<a\\b><c\nd><u12>");
    assert_split("|", "['None', None, NULL]", "<None><><>");
}

TEST(a_printed_dict_gives_weights) {
    assert_split("|", "{'a': 0.5, \"b\":2}", "<a*0.5><b*2>");
    assert_split("|", "{1: 0.5, np.int64(2): np.float32(3.0)}", "<1*0.5><2*3.0>");
    assert_split("|", "{a:b,c}", "<a:b><c>");
    /* A key that starts as a NumPy call must not take a parenthesis from later in the text. */
    assert_split("|", "{np.a: '2' np.int64(1): 3}", "<np.a*2><1*3>");
}

TEST(what_is_no_list_stays_whole) {
    assert_split("|", "[100,1k)", "<[100,1k)>");
    assert_split("|", "[0,10)|(10,20]", "<[0,10)><(10,20]>");
    assert_split("|", "[2020] Up|Heat [HD]", "<[2020] Up><Heat [HD]>");
    assert_split("|", "[CLS]|a|[SEP]", "<CLS><a><SEP>");
    assert_split("|", "['a]', 'b']", "<a]><b>");
    assert_split("|", "a, b", "<a, b>");
    assert_split(PRINTED_LIST, "AC|DC", "<AC|DC>");
    assert_split("|", "[]", "");
    assert_split("|", "a||", "<a><><>");
}

TEST(a_list_that_is_shortened_or_nested_is_refused) {
    char shown[200];
    error err;
    assert_fails_with(split("|", "[  0   1 ... 998 999]", shown, &err),
                      "NumPy has left values out");
    assert_fails_with(split("|", "['a' 'b' ... 'z']", shown, &err), "NumPy has left values out");
    assert_fails_with(split("|", "[[1, 2], [3]]", shown, &err), "a list of lists");
    assert_fails_with(split("|", "[(1, 2), (3, 4)]", shown, &err), "a list of lists");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_tools_list_has_the_same_values),
        cmocka_unit_test(numpy_puts_only_spaces_between_numbers),
        cmocka_unit_test(quotes_hold_commas_and_escapes),
        cmocka_unit_test(a_printed_dict_gives_weights),
        cmocka_unit_test(what_is_no_list_stays_whole),
        cmocka_unit_test(a_list_that_is_shortened_or_nested_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
