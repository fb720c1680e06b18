/* The binder, on a table with every kind of field. */
#include "base/config/bind.h"
#include "tests/unit/check.h"

#include <math.h>

typedef struct {
    double rate;
    unsigned kind;
} inner;

typedef struct {
    const char *name;
    uint32_t threads;
    uint64_t size, wait;
    inner optimizer;
    CONFIG_LIST(uint32_t) hidden;
} sample;

static const char *const kinds[] = {"adam", "adagrad", NULL};
static const field width = {.kind = FIELD_COUNT, .required = true, .min = 1, .max = 999};

static const field inner_fields[] = {
    {FIELD(inner, rate, FIELD_REAL), .max = 1},
    {FIELD(inner, kind, FIELD_CHOICE), .choices = kinds},
    {0},
};

static const field sample_fields[] = {
    {FIELD(sample, name, FIELD_TEXT)},
    {FIELD(sample, threads, FIELD_COUNT), .fallback = "4", .min = 1, .max = 64,
     .zero_word = "auto"},
    {FIELD(sample, size, FIELD_SIZE), .fallback = "1GiB", .min = 1024, .max = 0x1p42},
    {FIELD(sample, wait, FIELD_DURATION), .fallback = "1s", .min = 1, .max = 864e6,
     .zero_word = "never"},
    {FIELD(sample, optimizer, FIELD_SECTION), .fields = inner_fields},
    {FIELD(sample, hidden, FIELD_LIST), .fallback = "[8, 4]", .min = 1, .max = 3, .item = &width,
     .item_size = sizeof(uint32_t)},
    {0},
};

static error err;
static arena memory;
static sample bound;

static config_node *parse(const char *text) {
    return config_parse(span_of(text), "a.yaml", &memory, &err);
}

static bool bind_tree(const config_node *root) {
    const field *table = sample_fields;
    bound = (sample){0};
    return root && config_check_keys(root, &table, 1, &err) &&
           config_bind(root, table, &bound, &memory, &err);
}

static sample bind_text(const char *text) {
    assert_ok(bind_tree(parse(text)));
    return bound;
}

static void assert_refused(const char *text, const char *message) {
    assert_fails_with(bind_tree(parse(text)), message);
    assert_int_equal(err.kind, ERROR_USAGE);
}

static const char *as_json(sample s) {
    json_t *document = config_to_json(sample_fields, &s);
    const char *text = json_text(document, false, &memory, &err);
    json_decref(document);
    assert_ok(text);
    return text;
}

TEST(what_is_absent_or_empty_takes_its_default) {
    sample s = bind_text("threads:\noptimizer: ~\n");
    assert_true(!s.name && s.threads == 4 && s.size == 1 << 30 && s.wait == 1000);
    assert_true(isnan(s.optimizer.rate) && s.hidden.count == 2 && s.hidden.items[1] == 4);
    assert_string_equal(as_json(bind_text("")), as_json(s));
}

TEST(sizes_and_durations_take_units) {
    assert_int_equal(bind_text("size: 1.5 KiB").size, 1536);
    assert_int_equal(bind_text("size: 2mb").size, 2000000);
    assert_int_equal(bind_text("size: 3TiB").size, (uint64_t)3 << 40);
    assert_int_equal(bind_text("size: 4096").size, 4096);
    assert_int_equal(bind_text("size: 512Mi").size, 512 << 20);
    assert_int_equal(bind_text("size: 512M").size, 512000000);
    assert_int_equal(bind_text("wait: 5ms").wait, 5);
    assert_int_equal(bind_text("wait: 1.001s").wait, 1001);
    assert_int_equal(bind_text("wait: 5m").wait, 300000);
    assert_int_equal(bind_text("wait: 2d").wait, 172800000);
    assert_int_equal(bind_text("wait: never").wait, 0);
    assert_refused("wait: 10", "a.yaml:1: wait: \"10\" is not a duration such as");
    assert_refused("size: 1GiBs", "is not a size such as 512MiB");
}

TEST(a_value_out_of_range_is_refused_with_the_range) {
    assert_int_equal(bind_text("threads: 1").threads, 1);
    assert_int_equal(bind_text("threads: 64").threads, 64);
    assert_refused("name: a\nthreads: 65", "a.yaml:2: threads: 65 is out of range; use 1 to 64");
    assert_refused("threads: -1", "out of range");
    assert_refused("threads: 4294967297", "out of range");
    assert_refused("size: 1023B", "use 1KiB to 4TiB");
    assert_refused("optimizer: {rate: inf}", "optimizer.rate: inf is out of range");
    assert_refused("hidden: [1, 2, 3, 4]", "hidden: has 4 items; use 1 to 3");
}

TEST(a_value_of_the_wrong_kind_is_refused_by_line) {
    assert_refused("threads: 1.5", "\"1.5\" is not a whole number, or auto");
    assert_refused("optimizer: {rate: nan}", "\"nan\" is not a number");
    assert_refused("optimizer: {kind: sgd}", "\"sgd\" is not one of: adam, adagrad");
    assert_refused("optimizer: adam", "optimizer: expected settings");
    assert_refused("name: [a]", "name: expected a single value");
    assert_refused("hidden: 8", "hidden: expected a list");
    assert_refused("hidden:\n  - 8\n  - ~\n", "a.yaml:3: hidden is required");
}

TEST(an_unknown_key_is_refused_with_the_nearest_known_one) {
    assert_refused("name: a\nthraeds: 2",
                   "a.yaml:2: unknown key \"thraeds\"; the nearest known key is \"threads\"");
    assert_refused("optimizer:\n  rate: 1\n  kinds: adam",
                   "a.yaml:3: unknown key \"kinds\"; the nearest known key is \"kind\"");
}

TEST(yaml_that_is_broken_ambiguous_or_endless_is_refused) {
    assert_refused("name: a\nname: b", "a.yaml:2: the key \"name\" appears twice");
    assert_refused("name: \"a\\0b\"", "a.yaml:1: a setting cannot hold a NUL character");
    assert_refused("name: a\n---\nname: b", "a second YAML document");
    assert_refused("hidden: [1, 2", "not valid YAML");
    assert_refused("name: \xff", "save the file as UTF-8");
    assert_refused("hidden: &self [*self]", "too deep or too many");
}

TEST(an_assignment_overrides_or_adds_any_key) {
    config_node *root = parse("threads: 2\nhidden: [5, 6]");
    assert_ok(config_assign(root, "threads=auto", &memory, &err));
    assert_ok(config_assign(root, "optimizer.kind=adagrad", &memory, &err));
    assert_ok(config_assign(root, "hidden.1=7", &memory, &err));
    assert_ok(config_assign(root, "name=a=b", &memory, &err));
    assert_ok(bind_tree(root));
    const char *assigned = as_json(bound);
    assert_string_equal(assigned, as_json(bind_text("{threads: auto, hidden: [5, 7], name: a=b,"
                                                    " optimizer: {kind: adagrad}}")));
}

TEST(a_bad_assignment_is_named_in_its_error) {
    config_node *root = parse("hidden: [5, 6]");
    assert_fails_with(config_assign(root, "threads", &memory, &err), "expected KEY=VALUE");
    assert_fails_with(config_assign(root, "hidden.2=1", &memory, &err), "has no item \"2\"");
    assert_ok(config_assign(root, "threads=99", &memory, &err));
    assert_fails_with(bind_tree(root), "--set threads=99: threads: 99 is out of range");
}

TEST(merging_joins_maps_replaces_lists_and_spares_the_overlay) {
    config_node *base = parse("{threads: 2, hidden: [5, 6], optimizer: {rate: 0.5}}");
    const config_node *over = parse("{hidden: [7], optimizer: {kind: adagrad}}");
    assert_ok(config_merge(base, over, &memory, &err) && bind_tree(base));
    assert_true(bound.threads == 2 && bound.hidden.count == 1 && bound.hidden.items[0] == 7);
    assert_true(bound.optimizer.rate == 0.5 && bound.optimizer.kind == 1);
    assert_ok(bind_tree(over));
    assert_true(bound.threads == 4 && isnan(bound.optimizer.rate));
}

TEST(settings_come_back_from_json) {
    const char *names[] = {"null", "12", "a \"b\": \\ #\n\t", "\xc3\xa9\xf0\x9f\x98\x80"};
    sample s = bind_text("{threads: auto, size: 1000001, wait: 90s, hidden: [3],"
                         " optimizer: {rate: 0.123456789012345, kind: adagrad}}");
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        s.name = names[i];
        sample back = bind_text(as_json(s));
        assert_string_equal(back.name, s.name);
        assert_true(back.threads == 0 && back.size == 1000001 && back.wait == 90000);
        assert_true(back.optimizer.rate == 0.123456789012345 && back.optimizer.kind == 1);
        assert_true(back.hidden.count == 1 && back.hidden.items[0] == 3);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_absent_or_empty_takes_its_default),
        cmocka_unit_test(sizes_and_durations_take_units),
        cmocka_unit_test(a_value_out_of_range_is_refused_with_the_range),
        cmocka_unit_test(a_value_of_the_wrong_kind_is_refused_by_line),
        cmocka_unit_test(an_unknown_key_is_refused_with_the_nearest_known_one),
        cmocka_unit_test(yaml_that_is_broken_ambiguous_or_endless_is_refused),
        cmocka_unit_test(an_assignment_overrides_or_adds_any_key),
        cmocka_unit_test(a_bad_assignment_is_named_in_its_error),
        cmocka_unit_test(merging_joins_maps_replaces_lists_and_spares_the_overlay),
        cmocka_unit_test(settings_come_back_from_json),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
