/* Named columns into batches, and batches into one another. */
#include "model/features/encoder.h"
#include "tests/unit/model/fixture.h"

#include <inttypes.h>
#include <stdio.h>

#define VALUES(member, type, ...)                                                                  \
    .member = (type[]){__VA_ARGS__}, .count = COUNT_OF(((type[]){__VA_ARGS__}))
#define IDS(key, ...) .name = span_of(key), .kind = VALUES_IDS, VALUES(ids, int64_t, __VA_ARGS__)
#define NUMBERS(key, ...)                                                                          \
    .name = span_of(key), .kind = VALUES_NUMBERS, VALUES(numbers, float, __VA_ARGS__)
#define LENGTHS(...)                                                                               \
    .lengths = (uint32_t[]){__VA_ARGS__}, .length_count = COUNT_OF(((uint32_t[]){__VA_ARGS__}))
#define BLOCK(row_count, ...)                                                                      \
    ((columns){.count = (row_count),                                                               \
               .features = (column[]){__VA_ARGS__},                                                \
               .feature_count = COUNT_OF(((column[]){__VA_ARGS__}))})

static error err;
static model_settings *settings;
static encoder *coder;
static batch out;
static char notices[256];

static void note(void *context, feature_mismatch mismatch, span name) {
    (void)context;
    size_t used = strlen(notices);
    snprintf(notices + used, sizeof notices - used, "%s %.*s;",
             mismatch == FEATURE_UNKNOWN ? "unknown" : "absent", (int)name.size, name.data);
}

static int set_up(void **state) {
    (void)state;
    settings = new_settings("features: [{name: x, type: number, transform: none},"
                            "  {name: user, type: id}, {name: y, type: number, transform: log},"
                            "  {name: tags, type: ids}]");
    coder = encoder_create(settings, (feature_observer){note, NULL}, &err);
    out = batch_empty(settings);
    notices[0] = '\0';
    return !coder;
}

static int tear_down(void **state) {
    (void)state;
    batch_free(&out);
    encoder_destroy(coder);
    model_settings_free(settings);
    return 0;
}

static bool append(columns input) {
    return encoder_append(coder, &input, &out, &err);
}

/* An example reads "x y [user] [tags] label*weight;". */
static void assert_examples(const batch *b, const char *expected) {
    char text[512] = "";
    FILE *file = fmemopen(text, sizeof text, "w");
    for (uint32_t example = 0; example < b->count; example++) {
        fprintf(file, "%.3g %.3g ", b->numbers.items[2 * example],
                b->numbers.items[2 * example + 1]);
        for (const uint32_t *at = b->offsets.items + 2 * example, *end = at + 2; at < end; at++) {
            fputc('[', file);
            for (uint32_t i = at[0]; i < at[1]; i++)
                fprintf(file, "%s%" PRIu64, i > at[0] ? "," : "", b->ids.items[i]);
            fputs("] ", file);
        }
        fprintf(file, "%g*%g;", b->labels.items[example], b->weights.items[example]);
    }
    fclose(file);
    assert_string_equal(text, expected);
}

TEST(columns_in_any_order_become_examples_in_the_models_order) {
    columns input = BLOCK(3, {IDS("tags", 1, 2, 3), LENGTHS(1, 0, 2)}, {NUMBERS("y", 9, -9, NAN)},
                          {IDS("user", 0, 7), LENGTHS(1, 1, 0)}, {NUMBERS("x", 4, NAN, -1)});
    input.labels = &(column){NUMBERS("", 1, -1, 0)};
    input.weights = &(column){NUMBERS("", 10, NAN, 0)};
    assert_ok(append(input));
    assert_examples(&out, "4 2.3 [0] [1] 1*10;0 -2.3 [7] [] 0*1;-1 0 [] [2,3] 0*0;");
    assert_string_equal(notices, "");
}

TEST(a_shared_column_stands_for_every_example_of_its_own_block) {
    assert_ok(append(BLOCK(1, {IDS("tags", 9)})));
    assert_ok(
        append(BLOCK(3, {IDS("tags", 1, 2), LENGTHS(2), .shared = true},
                     {NUMBERS("x", 5), .shared = true}, {IDS("user", 6, 7), LENGTHS(1, 0, 1)})));
    assert_examples(&out, "0 0 [] [9] 0*1;5 0 [6] [1,2] 0*1;5 0 [] [1,2] 0*1;5 0 [7] [1,2] 0*1;");
}

TEST(unknown_features_are_ignored_and_absent_ones_missing_and_both_noticed) {
    assert_ok(append(BLOCK(1, {IDS("colour", 1, 2, 3)}, {IDS("user", 5)}, {.name = span_of("x")})));
    assert_examples(&out, "0 0 [5] [] 0*1;");
    assert_string_equal(notices, "unknown colour;absent y;absent tags;");
    assert_fails_with(append(BLOCK(1, {IDS("colour", 1)})), "none of the model's features");
}

TEST(a_column_of_the_wrong_shape_is_refused_by_name) {
    assert_fails_with(append(BLOCK(3, {IDS("user", 1, 2)})), "feature user: has 2 values, not 3");
    assert_fails_with(append(BLOCK(2, {IDS("user", 1, 2), .shared = true})), "context is one row");
    assert_fails_with(append(BLOCK(2, {IDS("tags", 1), LENGTHS(1)})), "has 1 lengths, not 2");
    assert_fails_with(append(BLOCK(2, {IDS("tags", 1), LENGTHS(UINT32_MAX, 2)})),
                      "feature tags: has 1 values, but its lengths add up to 4294967297");
    assert_fails_with(
        append(BLOCK(2, {IDS("user", 1, 2), LENGTHS(0, 2)})),
        "row 1: feature user: has 2 values; only the types ids and sequence take several");
    assert_fails_with(append(BLOCK(1, {IDS("user", 1)}, {IDS("user", 2), .shared = true})),
                      "feature user is given twice");
    assert_int_equal(err.kind, ERROR_INVALID);
}

TEST(a_small_block_cannot_stand_for_a_huge_batch) {
    assert_fails_with(append(BLOCK(1 << 26, {IDS("user", 1), .shared = true})), "the limit is");
    assert_fails_with(append(BLOCK(UINT32_MAX, {NUMBERS("x", 1), .shared = true})), "at most");
}

TEST(bad_labels_and_weights_are_refused_by_example) {
    columns input = BLOCK(2, {IDS("user", 1, 2)});
    input.labels = &(column){NUMBERS("", 1)};
    assert_fails_with(append(input), "there are 1 labels for 2 rows");
    input.labels = &(column){NUMBERS("", 1, NAN)};
    assert_fails_with(append(input), "row 1: label: the label is missing");
    input.labels = NULL;
    input.weights = &(column){NUMBERS("", -1, 1)};
    assert_fails_with(append(input), "row 0: weight: -1 is not a weight");
}

TEST(a_number_too_large_to_learn_from_is_refused_by_file_and_line) {
    columns input = BLOCK(2, {NUMBERS("x", 1e-30f, 5e19f)});
    input.file = "day_3.tsv";
    input.lines = (uint64_t[]){1205, 1207};
    assert_fails_with(append(input), "day_3.tsv:1207: column x: 5e+19 is too large");
    assert_ok(append(BLOCK(1, {NUMBERS("y", 5e19f)})));
    assert_examples(&out, "0 45.4 [] [] 0*1;");
}

TEST(a_block_with_one_bad_example_adds_nothing) {
    assert_ok(append(BLOCK(1, {IDS("tags", 1, 2), LENGTHS(2)})));
    assert_fails_with(append(BLOCK(2, {IDS("user", 3, 4)}, {NUMBERS("y", 1, INFINITY)})),
                      "row 1: feature y: inf");
    assert_ok(append(BLOCK(1, {IDS("user", 5)})));
    assert_examples(&out, "0 0 [] [1,2] 0*1;0 0 [5] [] 0*1;");
}

TEST(any_run_of_examples_can_be_appended_to_another_batch) {
    batch copy = batch_empty(settings);
    assert_ok(batch_append(&copy, &out, 0, 0, &err));
    columns input = BLOCK(3, {IDS("tags", 1, 2, 3), LENGTHS(1, 0, 2)}, {NUMBERS("x", 4, 5, 6)});
    input.labels = &(column){NUMBERS("", 0, 0, 1)};
    input.weights = &(column){NUMBERS("", 7, 8, 9)};
    assert_ok(append(input));
    assert_ok(batch_append(&copy, &out, 1, 2, &err));
    assert_ok(batch_append(&copy, &out, 3, 0, &err));
    assert_ok(batch_append(&copy, &out, 0, 1, &err));
    assert_examples(&copy, "5 0 [] [] 0*8;6 0 [] [2,3] 1*9;4 0 [] [1] 0*7;");
    batch_free(&copy);
}

#define encoder_test(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        encoder_test(columns_in_any_order_become_examples_in_the_models_order),
        encoder_test(a_shared_column_stands_for_every_example_of_its_own_block),
        encoder_test(unknown_features_are_ignored_and_absent_ones_missing_and_both_noticed),
        encoder_test(a_column_of_the_wrong_shape_is_refused_by_name),
        encoder_test(a_small_block_cannot_stand_for_a_huge_batch),
        encoder_test(bad_labels_and_weights_are_refused_by_example),
        encoder_test(a_number_too_large_to_learn_from_is_refused_by_file_and_line),
        encoder_test(a_block_with_one_bad_example_adds_nothing),
        encoder_test(any_run_of_examples_can_be_appended_to_another_batch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
