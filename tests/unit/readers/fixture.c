#include "tests/unit/readers/fixture.h"

#include "base/files.h"
#include "model/features/list_columns.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>
#include <zlib.h>

static path_buffer scratch;
static byte_list rows_read;

int enter_scratch_folder(void **state) {
    (void)state;
    error err;
    assert_ok(path_format(&scratch, &err, "%s/clickd-readers-XXXXXX", path_for_scratch()));
    return mkdtemp(scratch.text) ? chdir(scratch.text) : -1;
}

int leave_scratch_folder(void **state) {
    (void)state;
    path_remove(scratch.text);
    free(rows_read.items);
    return 0;
}

void append(byte_list *list, span bytes) {
    error err;
    assert_ok(array_reserve(list, list->count + bytes.size + 1, &err));
    if (bytes.size > 0)
        memcpy(list->items + list->count, bytes.data, bytes.size);
    list->count += bytes.size;
    list->items[list->count] = 0;
}

void append_format(byte_list *list, const char *format, ...) {
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    assert_in_range(size, 0, sizeof text - 1);
    append(list, (span){text, (size_t)size});
}

void append_gzipped(byte_list *list, span bytes) {
    error err;
    z_stream z = {.next_in = (Bytef *)bytes.data, .avail_in = (uInt)bytes.size};
    assert_int_equal(deflateInit2(&z, 1, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY), Z_OK);
    z.avail_out = (uInt)deflateBound(&z, bytes.size);
    assert_ok(array_reserve(list, list->count + z.avail_out, &err));
    z.next_out = (Bytef *)list->items + list->count;
    assert_int_equal(deflate(&z, Z_FINISH), Z_STREAM_END);
    list->count += z.total_out;
    deflateEnd(&z);
}

span span_of_list(const byte_list *list) {
    return (span){list->items, list->count};
}

void write_file(const char *path, span content) {
    /* Truncating a file in place makes some file systems flush it, which is slow. */
    unlink(path);
    FILE *file = fopen(path, "wb");
    if (!file)
        fail_msg("cannot create %s", path);
    assert_int_equal(fwrite(content.data, 1, content.size, file), content.size);
    assert_int_equal(fclose(file), 0);
}

model_settings *settings_from(const char *config) {
    error err;
    if (!config)
        config = "features: [{name: n, type: number}, {name: c, type: id}]";
    model_settings *settings = model_settings_of_config(span_of(config), "config", &err);
    assert_ok(settings);
    return settings;
}

static void print_cell(const column *c, uint32_t row, size_t *next_token) {
    size_t count = c->length_count > 0 ? c->lengths[row] : 1;
    append(&rows_read, span_of(c->length_count > 0 ? "[" : ""));
    for (size_t i = 0; i < count; i++) {
        assert_true(*next_token < c->count);
        token t = c->tokens[(*next_token)++];
        append(&rows_read, span_of(i > 0 ? "+" : ""));
        append(&rows_read, (span){t.data, t.size});
    }
    append(&rows_read, span_of(c->length_count > 0 ? "]" : ""));
}

/* A list as the encoder splits it. Any other column, or a list that it refuses, stays as it is. */
static const column *as_split(const model_settings *s, const column *c, uint32_t rows,
                              list_column *list) {
    const feature_settings *f = model_feature(s, c->name.data);
    uint32_t row;
    error err;
    bool is_split = f && feature_is_list(f) && s->data.value_rules != FIRST_VALUE_RULES &&
                    list_column_build(list, &(list_input){f, c, NULL, true, rows}, &row, &err);
    return is_split ? &list->view : c;
}

static void print_block(const model_settings *settings, const columns *block) {
    enum { MOST_COLUMNS = 8 };
    const column *all[MOST_COLUMNS] = {0};
    size_t next_token[MOST_COLUMNS] = {0};
    list_column lists[MOST_COLUMNS] = {0};
    size_t count = 0;
    if (block->labels)
        all[count++] = block->labels;
    if (block->weights)
        all[count++] = block->weights;
    assert_true(count + block->feature_count <= MOST_COLUMNS);
    for (size_t i = 0; i < block->feature_count; i++)
        all[count++] = as_split(settings, &block->features[i], block->count, &lists[i]);
    for (uint32_t row = 0; row < block->count; row++) {
        append_format(&rows_read, "%" PRIu64 ":", block->lines[row]);
        for (size_t i = 0; i < count; i++) {
            print_cell(all[i], row, &next_token[i]);
            append(&rows_read, span_of(i + 1 < count ? "/" : " "));
        }
    }
    for (size_t i = 0; i < count; i++)
        assert_int_equal(next_token[i], all[i]->count);
    for (size_t i = 0; i < block->feature_count; i++)
        list_column_free(&lists[i]);
}

read_result read_paths(const char *const *paths, size_t count, read_options options) {
    model_settings *settings = settings_from(options.config);
    read_result result = {0};
    rows_read.count = 0;
    append(&rows_read, span_of(""));
    reader *r = reader_open(paths, count, settings,
                            (reader_options){.labelled = !options.unlabelled}, &result.err);
    columns block;
    while (r && !result.ok &&
           reader_next(r, options.block_rows ? options.block_rows : 1000, &block, &result.err)) {
        print_block(settings, &block);
        result.ok = block.count == 0;
    }
    reader_close(r);
    model_settings_free(settings);
    result.rows = rows_read.items;
    return result;
}

read_result read_bytes(span content, read_options options) {
    const char *path = "data.csv";
    write_file(path, content);
    return read_paths(&path, 1, options);
}

void check_rows(read_result result, const char *rows, const char *file, int line) {
    if (!result.ok)
        fail_msg("%s:%d: %s", file, line, result.err.message);
    size_t same = 0;
    while (rows[same] && rows[same] == result.rows[same])
        same++;
    size_t from = same - size_min(same, 60);
    if (rows[same] != result.rows[same])
        fail_msg("%s:%d: read \"%.120s\", not \"%.120s\"", file, line, result.rows + from,
                 rows + from);
}

void check_refusal(read_result result, const char *text, const char *file, int line) {
    if (result.ok)
        fail_msg("%s:%d: read \"%.120s\" without an error", file, line, result.rows);
    if (result.err.kind != ERROR_INVALID || !strstr(result.err.message, text))
        fail_msg("%s:%d: \"%s\" is not ERROR_INVALID with \"%s\"", file, line, result.err.message,
                 text);
}
