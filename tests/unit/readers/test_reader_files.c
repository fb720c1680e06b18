#include "tests/unit/readers/fixture.h"

#include "cli/readers/text/splitter.h"

#include <math.h>
#include <unistd.h>

static const char small[] = "label,n,c\n1,2,a\n0,3,b\n", small_rows[] = "2:1/2/a 3:0/3/b ";

static read_result read_list(const byte_list *list) {
    return read_bytes(span_of_list(list), OPTIONS(0));
}

static void append_repeated(byte_list *list, const char *text, size_t times) {
    for (size_t i = 0; i < times; i++)
        append(list, span_of(text));
}

static void append_utf16(byte_list *list, const char *ascii, bool big_endian) {
    for (; *ascii; ascii++)
        append(list, (span){big_endian ? (char[]){0, *ascii} : (char[]){*ascii, 0}, 2});
}

TEST(gzip_members_are_read_as_one_text) {
    byte_list file = {0};
    append_gzipped(&file, (span){small, 13});
    append_gzipped(&file, span_of(""));
    append_gzipped(&file, span_of(small + 13));
    assert_rows(read_list(&file), small_rows);
    append(&file, BYTES("\0\0\0"));
    assert_rows(read_list(&file), small_rows);
    append(&file, span_of("1,4,c\n"));
    assert_refusal(read_list(&file), "data.csv: the gzip data is corrupt");
    free(file.items);
}

TEST(gzip_that_is_cut_anywhere_or_altered_is_an_error) {
    byte_list file = {0};
    append_gzipped(&file, span_of(small));
    for (size_t size = 2; size < file.count; size++)
        assert_refusal(read_bytes((span){file.items, size}, OPTIONS(0)), "gzip data is cut short");
    file.items[file.count - 8] ^= 1;
    assert_refusal(read_list(&file), "the gzip data is corrupt");
    free(file.items);
}

TEST(utf16_is_read_in_either_order_with_or_without_a_mark) {
    for (int variant = 0; variant < 4; variant++) {
        bool big_endian = variant & 1;
        byte_list file = {0};
        if (variant & 2)
            append(&file, span_of(big_endian ? "\xfe\xff" : "\xff\xfe"));
        append_utf16(&file, "label\tn\tc\r\n1\t2\t", big_endian);
        append(&file, big_endian ? BYTES("\0\xe9\xd8\x3d\xde\0") : BYTES("\xe9\0\x3d\xd8\0\xde"));
        assert_rows(read_list(&file), "2:1/2/\xc3\xa9\xf0\x9f\x98\x80 ");
        for (int cut = 0; cut < 3; cut++) {
            file.count--;
            assert_refusal(read_list(&file), "data.csv:2: the text from");
        }
        free(file.items);
    }
}

TEST(utf16_pairs_survive_buffer_boundaries) {
    byte_list file = {0}, rows = {0};
    append_utf16(&file, "label,n,c\n", false);
    for (int line = 2; line < 60000; line++) {
        append_utf16(&file, "1,2,", false);
        append(&file, BYTES("\x3d\xd8\0\xde\n\0"));
        append_format(&rows, "%d:1/2/\xf0\x9f\x98\x80 ", line);
    }
    assert_rows(read_list(&file), rows.items);
    free(file.items);
    free(rows.items);
}

TEST(other_formats_are_named) {
    assert_refuses("\xfd\x37zXZ...", "data.csv: this is xz data");
    assert_refuses("PK\x03\x04...", "xlsx");
    assert_refuses("[\n {\"label\": 1}]", "not one object a line (convert it with: jq -c '.[]')");
    assert_refuses("{\n \"label\": 1\n}", "not one object a line (convert it with: jq -c '.')");
    assert_refuses("\x10\x02\0\0\0\0\0\0", "binary data");
}

TEST(an_empty_file_is_an_error) {
    assert_refuses("", "data.csv: the file is empty");
    assert_refuses("\xef\xbb\xbf\r\n,,\r\n", "data.csv: the file is empty");
}

TEST(a_record_may_straddle_the_buffer_at_any_byte) {
    static const char tricky[] = "1, 25 ,\"a\"\"\r\nb\" \r\n\r\n0,3,c\r\n";
    enum { FILLER_ROWS = 100 };
    for (size_t inside = 0; inside < sizeof tricky; inside++) {
        byte_list file = {0}, rows = {0};
        append(&file, span_of("label,n,c\n"));
        append_repeated(&file, "0,0,x\n", FILLER_ROWS);
        append_repeated(&file, " ", SPLITTER_BUFFER_SIZE - inside - file.count - 1);
        append_format(&file, "\n%s", tricky);
        for (int i = 0; i < FILLER_ROWS; i++)
            append_format(&rows, "%d:0/0/x ", i + 2);
        append_format(&rows, "%d:1/25/a\"\r\nb %d:0/3/c ", FILLER_ROWS + 3, FILLER_ROWS + 6);
        assert_rows(read_list(&file), rows.items);
        free(file.items);
        free(rows.items);
    }
}

TEST(a_block_may_span_many_buffers) {
    byte_list file = {0}, gzipped = {0}, rows = {0};
    append(&file, span_of("label,n,c\n"));
    for (int line = 2; file.count < 4 * (size_t)SPLITTER_BUFFER_SIZE; line++) {
        append_format(&file, "1,%d,id%d\n", line, line * 7);
        append_format(&rows, "%d:1/%d/id%d ", line, line, line * 7);
    }
    append_gzipped(&gzipped, span_of_list(&file));
    assert_rows(read_bytes(span_of_list(&file), OPTIONS(.block_rows = UINT32_MAX)), rows.items);
    assert_rows(read_bytes(span_of_list(&gzipped), OPTIONS(.block_rows = 7)), rows.items);
    free(file.items);
    free(gzipped.items);
    free(rows.items);
}

TEST(a_row_may_reach_the_length_limit_but_not_pass_it) {
    byte_list file = {0};
    append(&file, span_of("label,n,c,text\n1,2,a,"));
    append_repeated(&file, "x", LONGEST_ROW - strlen("1,2,a,"));
    assert_rows(read_list(&file), "2:1/2/a ");
    append(&file, span_of("x\n"));
    assert_refusal(read_list(&file), "data.csv:2: the row is longer than 4 MiB");
    free(file.items);
}

TEST(an_unclosed_quote_in_a_large_file_names_its_line) {
    byte_list file = {0};
    append(&file, span_of("label,n,c\n1,2,\"a\n"));
    append_repeated(&file, "0,3,b\n", LONGEST_ROW / 2);
    assert_refusal(read_list(&file), "data.csv:2: a quote opens");
    free(file.items);
}

TEST(blocks_are_full_but_never_mix_files) {
    const char *paths[] = {"a.csv", "none.csv", "b.tsv"};
    write_file(paths[0], span_of("label,n,c\n1,2,a\n0,3,b\n1,4,c\n"));
    write_file(paths[1], span_of("label,n,c\n"));
    write_file(paths[2], span_of("C\tN\tLabel\nd\t5\t0\n"));
    assert_rows(read_paths(paths, 3, OPTIONS(0)), "2:1/2/a 3:0/3/b 4:1/4/c 2:0/5/d ");

    error err;
    columns block;
    model_settings *settings = settings_from(NULL);
    reader *r = reader_open(paths, 3, settings, LABELLED, &err);
    assert_ok(r);
    assert_true(reader_progress(r) == 0);
    for (size_t i = 0; i < 3; i++) {
        assert_ok(reader_next(r, 2, &block, &err));
        assert_int_equal(block.count, i == 0 ? 2 : 1);
        assert_string_equal(block.file, i < 2 ? "a.csv" : "b.tsv");
        assert_true(span_is(block.features[0].name, "n"));
        assert_true(reader_progress(r) > 0.4 && (i == 2 || reader_progress(r) < 0.6));
    }
    assert_ok(reader_next(r, 2, &block, &err));
    assert_int_equal(block.count, 0);
    assert_true(reader_progress(r) == 1);
    reader_close(r);
    model_settings_free(settings);
}

TEST(a_path_that_cannot_be_read_fails_at_once) {
    error err;
    model_settings *settings = settings_from(NULL);
    write_file("a.csv", span_of(small));
    assert_fails_with(
        reader_open((const char *[]){"a.csv", "gone.csv"}, 2, settings, LABELLED, &err),
        "gone.csv: No such file");
    model_settings_free(settings);
}

static void pipe_to_standard_input(span content) {
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], content.data, content.size), content.size);
    assert_int_equal(dup2(ends[0], STDIN_FILENO), STDIN_FILENO);
    close(ends[1]);
    if (ends[0] != STDIN_FILENO)
        close(ends[0]);
}

TEST(standard_input_may_be_a_gzipped_pipe_of_unknown_size) {
    const char *paths[] = {"-", "-"};
    byte_list file = {0};
    append_gzipped(&file, span_of(small));
    pipe_to_standard_input(span_of_list(&file));
    assert_rows(read_paths(paths, 1, OPTIONS(0)), small_rows);
    free(file.items);

    pipe_to_standard_input(span_of("label,n,c\n1,2\n"));
    assert_refusal(read_paths(paths, 1, OPTIONS(0)), "standard input:2: the row has 2 cells");

    error err;
    model_settings *settings = settings_from(NULL);
    assert_fails_with(reader_open(paths, 2, settings, LABELLED, &err), "only once");
    reader *r = reader_open(paths, 1, settings, LABELLED, &err);
    assert_ok(r);
    assert_true(isnan(reader_progress(r)));
    reader_close(r);
    model_settings_free(settings);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gzip_members_are_read_as_one_text),
        cmocka_unit_test(gzip_that_is_cut_anywhere_or_altered_is_an_error),
        cmocka_unit_test(utf16_is_read_in_either_order_with_or_without_a_mark),
        cmocka_unit_test(utf16_pairs_survive_buffer_boundaries),
        cmocka_unit_test(other_formats_are_named),
        cmocka_unit_test(an_empty_file_is_an_error),
        cmocka_unit_test(a_record_may_straddle_the_buffer_at_any_byte),
        cmocka_unit_test(a_block_may_span_many_buffers),
        cmocka_unit_test(a_row_may_reach_the_length_limit_but_not_pass_it),
        cmocka_unit_test(an_unclosed_quote_in_a_large_file_names_its_line),
        cmocka_unit_test(blocks_are_full_but_never_mix_files),
        cmocka_unit_test(a_path_that_cannot_be_read_fails_at_once),
        cmocka_unit_test(standard_input_may_be_a_gzipped_pipe_of_unknown_size),
    };
    return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
