#include "cli/readers/formats/formats.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/span.h"
#include "cli/readers/bytes/byte_kinds.h"
#include "cli/readers/formats/vw_line.h"
#include "cli/readers/text/text_row.h"
#include "cli/readers/text/words.h"

/* The offset of a text that may come after white space, in any case. */
enum { AS_TEXT = -1 };

#define EXPORT "export it as Parquet or CSV"
#define PIPE(command) "pipe it through " command ", and give - as the file"
#define FETCH_AGAIN "if a download left it, check the address and the login"

static const struct {
    int offset;
    const char *magic, *name, *way_out;
} foreign[] = {
    {257, "ustar", "a tar archive", "unpack it"},
    {0, "PK\x03\x04", "a zip archive, an xlsx workbook or an npz file", "unpack it, or " EXPORT},
    {0, "7z\xbc\xaf", "a 7z archive", "unpack it"},
    {0, "\x1f\x8b", "data that was compressed twice", "run gunzip on it once"},
    {0, "\x28\xb5\x2f\xfd", "data that was compressed twice", "run unzstd on it once"},
    {0, "\xfd\x37zXZ", "xz data", PIPE("xzcat")},
    {0, "BZh", "bzip2 data", PIPE("bzcat")},
    {0, "\x04\x22\x4d\x18", "lz4 data", PIPE("lz4cat")},
    {4, "sNaPpY", "snappy data", "write it with gzip or zstd"},
    {0, "\xd0\xcf\x11\xe0", "an xls workbook", "save it as CSV"},
    {0, "Obj\x01", "Avro", EXPORT},
    {0, "ORC", "ORC", EXPORT},
    {0, "ARROW1", "an Arrow or Feather file", EXPORT},
    {0, "FEA1", "an Arrow or Feather file", EXPORT},
    {0, "\xff\xff\xff\xff", "an Arrow stream", EXPORT},
    {0, "\x93NUMPY", "a NumPy array", EXPORT},
    {0, "\x89HDF", "HDF5", EXPORT},
    {0, "\x80\x02", "a Python pickle", EXPORT},
    {0, "\x80\x03", "a Python pickle", EXPORT},
    {1, "\x04\x95", "a Python pickle", EXPORT},
    {1, "\x05\x95", "a Python pickle", EXPORT},
    {0, "SQLite format 3", "an SQLite database", EXPORT},
    {AS_TEXT, "version https://git-lfs", "a Git LFS pointer", "run git lfs pull"},
    {AS_TEXT, "<!doctype", "an HTML page", FETCH_AGAIN},
    {AS_TEXT, "<html", "an HTML page", FETCH_AGAIN},
    {AS_TEXT, "<?xml", "XML", FETCH_AGAIN},
};

/* A magic of printable bytes proves nothing alone: a header may be "ORCID,label". */
static bool is_printable(const char *magic) {
    while (*magic >= ' ' && *magic <= '~')
        magic++;
    return *magic == 0;
}

static bool has_magic(span start, int offset, const char *magic) {
    size_t size = strlen(magic);
    if (offset == AS_TEXT) {
        start = span_unwrap(start);
        return start.size >= size && span_is_any_case((span){start.data, size}, magic);
    }
    return start.size >= (size_t)offset + size && memcmp(start.data + offset, magic, size) == 0 &&
           (!is_printable(magic) || bytes_look_binary(start));
}

bool foreign_formats_check(span start, error *err) {
    for (size_t i = 0; i < COUNT_OF(foreign); i++)
        if (has_magic(start, foreign[i].offset, foreign[i].magic))
            return fail(err, ERROR_INVALID, "this is %s, which clickd does not read (%s)",
                        foreign[i].name, foreign[i].way_out);
    return true;
}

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
    text_row first = {0};
    error ignored;
    bool fits =
        width > 0 &&
        text_row_scan(&first, text, true, (cell_separator){{separator}}, &ignored) == SCAN_DONE &&
        text_row_filled_width(&first) <= width && first.cells.count <= width + 1 &&
        first.cells.count + 1 >= width;
    text_row_free(&first);
    return fits;
}

/* Rows that look like sparse text are 1<tab>12:30 and 1 | a, under no header. */
bool is_table_by_settings(const data_file *file) {
    bool is_libsvm = file->format == &libsvm_format;
    if (!is_libsvm && file->format != &vowpal_wabbit_format)
        return false;
    span text = span_unwrap(file->preview), line = take_line(&(span){text.data, text.size});
    if (!is_libsvm && vw_line_is_unmistakable(line))
        return false;
    if (span_is(span_of(file->settings->separator), " "))
        return true;
    for (const char *separator = "\t,;|"; *separator; separator++)
        if (has_byte(line, *separator) &&
            (file->settings->separator[0] == *separator ||
             fits_columns(text, *separator, file->settings->columns.count)))
            return true;
    return false;
}
