#include "cli/readers/formats/formats.h"

#include "cli/readers/formats/vw_line.h"
#include "cli/readers/text/record.h"
#include "cli/readers/text/words.h"

static const row_format *recognise(const row_format *const *formats, span start) {
    while (*formats && !(*formats)->recognises(start))
        formats++;
    return *formats;
}

const row_format *binary_format_of(span head) {
    return recognise(
        (const row_format *[]){&parquet_format, &tfrecord_format, &ofrecord_format, NULL}, head);
}

const row_format *text_format_of(span preview) {
    return recognise((const row_format *[]){&json_lines_format, &vowpal_wabbit_format,
                                            &libffm_format, &libsvm_format, NULL},
                     preview);
}

/* A row may end with a separator, and one for `predict` may leave out the label. */
static bool fits_columns(span text, char separator, size_t width) {
    record first = {0};
    error ignored;
    bool fits =
        width > 0 &&
        record_scan(&first, text, true, (cell_separator){{separator}}, &ignored) == SCAN_DONE &&
        record_filled_width(&first) <= width && first.cells.count <= width + 1 &&
        first.cells.count + 1 >= width;
    record_free(&first);
    return fits;
}

/* Such rows are 1<tab>12:30 and 1 | a, under no header. */
bool is_table_by_settings(const data_file *file) {
    bool is_libsvm = file->format == &libsvm_format;
    if (!is_libsvm && file->format != &vowpal_wabbit_format)
        return false;
    span text = span_unwrap(file->preview), line = take_line(&(span){text.data, text.size});
    if (!is_libsvm && vw_line_is_unmistakable(line))
        return false;
    if (span_is(span_of(file->settings->separator), " "))
        return true;
    for (const char *mark = "\t,;|"; *mark; mark++)
        if (has_byte(line, *mark) && (file->settings->separator[0] == *mark ||
                                      fits_columns(text, *mark, file->settings->columns.count)))
            return true;
    return false;
}
