/* Files that are replaced whole, and folders. */
#include "tests/unit/scratch.h"

#include <sys/stat.h>
#include <unistd.h>

static void assert_content(const char *path, const char *expected) {
    error err;
    arena memory = {0};
    span content;
    assert_ok(file_read_whole(path, strlen(expected), &memory, &content, &err));
    assert_string_equal(content.data, expected);
    arena_free(&memory);
}

static bool count_entry(void *context, const char *name, error *err) {
    (void)name, (void)err;
    ++*(size_t *)context;
    return true;
}

static size_t entries_in(const char *folder) {
    error err;
    size_t count = 0;
    assert_ok(folder_visit(folder, count_entry, &count, &err));
    return count;
}

TEST(replacing_a_file_leaves_an_earlier_reader_the_old_content) {
    error err;
    int descriptor;
    uint64_t size;
    char old[9] = "";
    path_buffer path = scratch_path(state, "state.json");
    assert_ok(file_replace(path.text, span_of("the past"), &err));
    assert_ok(file_open(path.text, &descriptor, &size, &err));
    assert_ok(file_replace(path.text, span_of("now"), &err));
    assert_content(path.text, "now");
    assert_ok(file_read_at(descriptor, old, size, 0, &err));
    assert_string_equal(old, "the past");
    assert_fails_with(file_read_at(descriptor, old, size, 1, &err), "the file ends early");
    assert_int_equal(entries_in(*state), 1);
    close(descriptor);
}

TEST(a_failed_replacement_leaves_the_old_content_and_no_draft) {
    error err;
    path_buffer path = scratch_path(state, "state.json"), folder = scratch_path(state, "folder");
    assert_ok(file_replace(path.text, span_of("old"), &err));
    disk_refuse_writes(true);
    bool replaced = file_replace(path.text, span_of("new"), &err);
    disk_refuse_writes(false);
    assert_fails_with(replaced, "state.json.new: cannot write");
    assert_content(path.text, "old");
    assert_ok(folder_create(folder.text, &err));
    assert_fails_with(file_replace(folder.text, span_of("new"), &err), "folder: Is a directory");
    assert_int_equal(entries_in(*state), 2);
}

TEST(a_file_over_the_limit_or_a_pipe_in_its_place_is_refused) {
    error err;
    arena memory = {0};
    span content;
    int descriptor;
    uint64_t size;
    path_buffer path = scratch_path(state, "file"), fifo = scratch_path(state, "pipe");
    assert_ok(file_replace(path.text, span_of("12345"), &err));
    assert_fails_with(file_read_whole(path.text, 4, &memory, &content, &err), "limit of 4 bytes");
    assert_int_equal(mkfifo(fifo.text, 0600), 0);
    assert_fails_with(file_open(fifo.text, &descriptor, &size, &err), "pipe: not a regular file");
}

TEST(removing_a_tree_follows_no_links) {
    error err;
    path_buffer kept = scratch_path(state, "kept/file");
    assert_ok(folder_create(scratch_path(state, "kept").text, &err));
    assert_ok(file_replace(kept.text, span_of("safe"), &err));
    assert_ok(folder_create(scratch_path(state, "tree/a/b").text, &err));
    assert_int_equal(symlink("../../kept", scratch_path(state, "tree/a/link").text), 0);
    path_remove(scratch_path(state, "tree").text);
    assert_int_equal(entries_in(*state), 1);
    assert_content(kept.text, "safe");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(replacing_a_file_leaves_an_earlier_reader_the_old_content),
        scratch_test(a_failed_replacement_leaves_the_old_content_and_no_draft),
        scratch_test(a_file_over_the_limit_or_a_pipe_in_its_place_is_refused),
        scratch_test(removing_a_tree_follows_no_links),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
