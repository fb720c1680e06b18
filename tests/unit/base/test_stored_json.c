/* The small JSON files, and their checksums. */
#include "base/json/stored.h"
#include "tests/unit/scratch.h"

#include <fcntl.h>
#include <unistd.h>

static error err;

static json_int_t step_in(const char *path) {
    json_t *document = json_read_saved(path, 2, &err);
    json_int_t step = document ? json_integer_value(json_object_get(document, "step")) : -1;
    json_decref(document);
    return step;
}

static void flip(int file, uint64_t bit) {
    unsigned char byte;
    assert_ok(file_read_at(file, &byte, 1, bit / 8, &err));
    byte ^= (unsigned char)(1 << bit % 8);
    assert_ok(file_write_at(file, &byte, 1, bit / 8, &err));
}

TEST(every_flipped_bit_is_damage) {
    path_buffer path = scratch_path(state, "small.json");
    assert_ok(json_save(json_pack("{si si}", "format", 2, "step", 12), path.text, &err));
    int file = open(path.text, O_RDWR | O_CLOEXEC);
    uint64_t bits = 8 * (uint64_t)lseek(file, 0, SEEK_END);
    for (uint64_t bit = 0; bit < bits; bit++) {
        flip(file, bit);
        assert_fails_with(step_in(path.text) >= 0, "small.json is damaged");
        assert_int_equal(err.code, CODE_DAMAGED);
        flip(file, bit);
    }
    close(file);
    assert_int_equal(step_in(path.text), 12);
}

TEST(both_formats_are_read_as_they_were_written) {
    path_buffer path = scratch_path(state, "small.json");
    assert_ok(file_replace(path.text, span_of("{\"format\": 1, \"step\": 11}\n"), &err));
    assert_int_equal(step_in(path.text), 11);
    const char *checked =
        "{\n  \"format\": 2,\n  \"step\": 12,\n  \"xxh3\": \"21a9ad03606cb4f1\"\n}\n";
    assert_ok(file_replace(path.text, span_of(checked), &err));
    assert_int_equal(step_in(path.text), 12);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(every_flipped_bit_is_damage),
        scratch_test(both_formats_are_read_as_they_were_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
