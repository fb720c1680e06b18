/* Users' text as logs, labels and pages show it. */
#include "base/json/json.h"
#include "base/text.h"
#include "tests/unit/check.h"

static void assert_shown(const char *text, const char *expected) {
    assert_string_equal(text_shown(span_of(text)).text, expected);
}

TEST(any_language_stays_as_it_is) {
    const char *text = "prix <é> \"価格\" \\ \xf0\x9f\x92\xb6 \xf4\x8f\xbf\xbf";
    assert_shown(text, text);
}

TEST(what_steers_a_terminal_or_ends_a_line_is_escaped) {
    assert_shown("a\n\r\x1b[2J\x7f", "a\\x0a\\x0d\\x1b[2J\\x7f");
    assert_shown("\xc2\x9b\xc2\xa0", "\\xc2\\x9b\xc2\xa0");
    assert_shown("\xe2\x80\xa8", "\\xe2\\x80\\xa8");
    assert_string_equal(text_shown((span){"a\0b", 3}).text, "a\\x00b");
}

/* jansson's check is the reference. These bytes lie on both sides of each of UTF-8's bounds. */
TEST(a_character_is_what_jansson_takes_for_one) {
    const unsigned char edges[] = {0x41, 0x7f, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc0, 0xc1, 0xc2,
                                   0xdf, 0xe0, 0xec, 0xed, 0xef, 0xf0, 0xf4, 0xf5, 0xf8, 0xff};
    const size_t n = sizeof edges;
    for (size_t i = 0; i < n * n * n * n; i++) {
        unsigned char bytes[] = {edges[i % n], edges[i / n % n], edges[i / n / n % n],
                                 edges[i / n / n / n]};
        size_t expected = 0;
        for (size_t size = 1; size <= sizeof bytes; size++) {
            json_t *string = expected ? NULL : json_stringn((const char *)bytes, size);
            expected = string ? size : expected;
            json_decref(string);
            assert_int_equal(text_character_size((span){(const char *)bytes, size}), expected);
        }
    }
}

TEST(a_stray_byte_spoils_only_itself) {
    assert_shown("é\xffé\xc3", "é\\xffé\\xc3");
    json_t *string = json_any_string("é\xffé\xc3");
    assert_string_equal(json_string_value(string), "é?é?");
    json_decref(string);
}

TEST(a_long_text_is_cut_between_characters) {
    char text[302] = "a", expected[208] = "a";
    for (size_t i = 0; i < 150; i++)
        memcpy(text + 1 + 2 * i, "é", sizeof "é");
    memcpy(mempcpy(expected, text, 203), "...", sizeof "...");
    assert_shown(text, expected);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_language_stays_as_it_is),
        cmocka_unit_test(what_steers_a_terminal_or_ends_a_line_is_escaped),
        cmocka_unit_test(a_character_is_what_jansson_takes_for_one),
        cmocka_unit_test(a_stray_byte_spoils_only_itself),
        cmocka_unit_test(a_long_text_is_cut_between_characters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
