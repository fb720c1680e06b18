#include "cli/readers/formats/data_file.h"

#include "cli/readers/formats/formats.h"

const char *name_of_path(const char *path) {
    return is_standard_input(path) ? "standard input" : path;
}

static bool open_text(data_file *f, span head, error *err) {
    bool is_json = text_format_of(without_byte_order_mark(head)) == &json_lines_format;
    if (foreign_formats_check(head, err))
        f->text = text_source_open(f->bytes, f->settings->encoding, is_json, err);
    if (!f->text)
        return fail_at(err, "%s", f->name);
    f->lines = splitter_create(f->text, f->name, err);
    if (!f->lines ||
        !splitter_preview(f->lines, PREVIEW_LINES, &f->preview, &f->preview_is_all, err))
        return false;
    f->format = text_format_of(without_byte_order_mark(f->preview));
    return true;
}

bool data_file_open(data_file *f, const char *path, const data_settings *settings, error *err) {
    *f = (data_file){.name = name_of_path(path), .settings = settings};
    if (!text_encoding_check(settings->encoding, err))
        return false;
    f->bytes = byte_source_open(path, err);
    if (!f->bytes)
        return fail_at(err, "%s", f->name);
    f->format = binary_format_of(byte_source_head(f->bytes));
    return f->format || open_text(f, byte_source_head(f->bytes), err);
}

void data_file_close(data_file *f) {
    splitter_destroy(f->lines);
    text_source_close(f->text);
    byte_source_close(f->bytes);
    *f = (data_file){0};
}

bool data_file_is_blank(const data_file *f) {
    return f->preview_is_all && span_has_only(without_byte_order_mark(f->preview), " \t\r\n");
}

uint64_t data_file_position(const data_file *f) {
    if (!f->bytes)
        return 0;
    return f->jumped_to > 0 ? f->jumped_to : byte_source_position(f->bytes);
}

row_outcome data_file_next_line(data_file *f, named_row *row, span *line, error *err) {
    if (!splitter_next_line(f->lines, line, &row->place, err))
        return ROW_FAILED;
    return line->size > 0 ? ROW_READ : ROW_NONE;
}
