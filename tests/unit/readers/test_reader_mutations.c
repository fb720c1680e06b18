/* Seeded random edits of good input. Most telling under the sanitizers. CLICKD_MUTATIONS sets how
 * many each test tries. */
#include "base/hash.h"
#include "base/json/json.h"
#include "model/features/json_event.h"
#include "tests/unit/readers/fixture.h"

static size_t mutation_count(void) {
    const char *text = getenv("CLICKD_MUTATIONS");
    return text ? strtoul(text, NULL, 10) : 5000;
}

/* The result has no spare byte, so that a sanitizer sees a read past its end. */
static span mutate(span original, uint64_t seed) {
    static const char telling[] = "\"\"\\,,;|\t\r\n\n {}[]:.-01eu\0\xef\xff";
    char bytes[512];
    size_t size = original.size;
    assert_true(size + 4 <= sizeof bytes);
    memcpy(bytes, original.data, size);
    for (uint64_t edit = 0; edit <= seed % 4 && size > 1; edit++) {
        uint64_t word = hash_at(seed, edit);
        size_t at = (word >> 32) % size, kind = word % 8;
        if (kind == 0)
            size = at + 1;
        else if (kind <= 2)
            memmove(bytes + at, bytes + at + 1, --size - at);
        else if (kind <= 4)
            memmove(bytes + at + 1, bytes + at, size++ - at);
        if (kind == 7)
            bytes[at] = (char)(word >> 8);
        else if (kind > 2)
            bytes[at] = telling[(word >> 8) % (sizeof telling - 1)];
    }
    error err;
    char *copy = memory_zeroed(size, 1, &err);
    assert_ok(copy);
    return (span){memcpy(copy, bytes, size), size};
}

TEST(a_mutated_file_is_read_or_refused_by_name) {
    const char *configs[] = {"features: [{name: n, type: number}, {name: g, type: ids}]",
                             "{data: {columns: [label, n, g]}, features: [{name: n, type: number}, "
                             "{name: g, type: ids}]}"};
    byte_list gzipped = {0};
    append_gzipped(&gzipped, span_of("label,n,g\n1,2,a|b\n0,3,c\n"));
    span originals[] = {
        BYTES("Title\nlabel,n,g\n1,2,a|b\n0, \"3\" ,\"c,\"\"\nd\"\r\n,,\nlabel,g,n\n1,,4"),
        BYTES("\xef\xbb\xbfsep=;\r\nlabel;n;g;\r\n1;2,5;a|b;\r\n0;1,234;;\r\n"),
        BYTES("1\t2\ta|b\n0\t\t\n1\t3.5\tc\n"),
        BYTES("\xff\xfe\x31\0,\0\x32\0,\0\x3d\xd8\0\xde\n\0"),
        span_of_list(&gzipped),
        BYTES("{\"label\": 1, \"n\": 2.5, \"g\": [\"a\", 1e3], \"x\": {\"y\": [[]]}}\n"
              "{\"label\": 0, \"weight\": 2, \"features\": {\"N\": null, \"g\": \"a|b\"}}"),
        BYTES("1 1:7:1 0:3:2.5 1:08:1\n0 0:3:1e-3\n-1\n"),
        /* An OFRecord, which has no checksum to stop an edit: two rows in one record. */
        BYTES("\x37\0\0\0\0\0\0\0\x0a\x0f\x0a\x05label\x12\x06\x22\x04\x0a\x02\x01\0"
              "\x0a\x11\x0a\x01n\x12\x0c\x12\x0a\x0a\x08\0\0\x20\x40\0\0\xc0\x7f"
              "\x0a\x11\x0a\x01g\x12\x0c\x0a\x0a\x0a\x03x|y\x0a\x03x|z"),
    };
    assert_rows(read_bytes(originals[COUNT_OF(originals) - 1], OPTIONS(.config = configs[0])),
                "1:1/2.5/[x+y] 2:0/nan/[x+z] ");
    size_t count = mutation_count(), accepted = 0;
    for (uint64_t seed = 0; seed < count; seed++) {
        uint64_t choice = hash_mix(seed);
        span content = mutate(originals[choice % COUNT_OF(originals)], seed);
        read_result result =
            read_bytes(content, OPTIONS(.config = configs[choice >> 63],
                                        .unlabelled = choice >> 62 & 1, .block_rows = 2));
        if (!result.ok)
            assert_refusal(result, "data.csv:");
        accepted += result.ok;
        free((char *)content.data);
    }
    assert_in_range(accepted, count / 20, count - count / 20);
    free(gzipped.items);
}

static void assert_same_strings(const json_event *event, const json_t *document) {
    const json_t *features = json_object_get(document, "features");
    if (json_object_size(features) != event->examples.feature_count)
        return; /* a name is repeated */
    for (size_t i = 0; i < event->examples.feature_count; i++) {
        const column *c = &event->examples.features[i];
        const json_t *value = json_object_getn(features, c->name.data, c->name.size);
        assert_int_equal(c->count, json_is_array(value) ? json_array_size(value) : 1);
        if (json_is_string(value))
            assert_true(span_equal((span){c->tokens[0].data, c->tokens[0].size},
                                   (span){json_string_value(value), json_string_length(value)}));
    }
}

TEST(a_mutated_event_is_accepted_only_if_jansson_agrees) {
    span original = BYTES("{\"label\": true, \"batch_id\": 17, \"features\": {\"n\": -10.5e-1, "
                          "\"c\": \"a\\n\\u20ac\\ud83d\\ude00\xc3\xa9\xf0\x9f\x98\x80\", "
                          "\"g\": [\"a\", null, 0]}}");
    arena memory = {0};
    size_t count = mutation_count(), accepted = 0;
    for (uint64_t seed = 0; seed < count; seed++) {
        span text = mutate(original, seed);
        error err;
        json_error_t complaint;
        json_event event;
        arena_reset(&memory);
        if (json_event_parse(text, &memory, &event, &err)) {
            json_t *document = json_loadb(text.data, text.size, JSON_ALLOW_NUL, &complaint);
            if (document)
                assert_same_strings(&event, document);
            else if (json_error_code(&complaint) != json_error_numeric_overflow)
                fail_msg("accepted %.*s: %s", (int)text.size, text.data, complaint.text);
            json_decref(document);
            accepted++;
        } else {
            assert_true(err.kind == ERROR_INVALID && strncmp(err.message, "byte ", 5) == 0);
        }
        free((char *)text.data);
    }
    assert_in_range(accepted, count / 50, count / 2);
    arena_free(&memory);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mutated_file_is_read_or_refused_by_name),
        cmocka_unit_test(a_mutated_event_is_accepted_only_if_jansson_agrees),
    };
    return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
