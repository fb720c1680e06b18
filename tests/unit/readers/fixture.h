/* Writes files for the reader's tests, and reads them back as text that is easy to compare. */
#pragma once

#include "base/memory.h"
#include "cli/readers/reader.h"
#include "tests/unit/check.h"

/* For cmocka_run_group_tests: the tests run in a scratch folder. */
int enter_scratch_folder(void **state);
int leave_scratch_folder(void **state);

typedef ARRAY(char) byte_list;

/* A NUL follows the bytes. */
void append(byte_list *list, span bytes);
void append_format(byte_list *list, const char *format, ...) PRINTF_LIKE(2);
void append_gzipped(byte_list *list, span bytes);
span span_of_list(const byte_list *list);

/* A string literal that may hold NULs. */
#define BYTES(literal) ((span){(literal), sizeof(literal) - 1})

#define LABELLED ((reader_options){.labelled = true})

void write_file(const char *path, span content);
model_settings *settings_from(const char *config);

typedef struct {
    const char *config; /* by default: the label, a number n and an id c */
    bool unlabelled;
    uint32_t block_rows; /* by default 1000 */
} read_options;

/* Each row as "LINE:label/weight/feature/feature ", with a list as "[a+b]"; or the error. Valid
 * until the next call. */
typedef struct {
    bool ok;
    const char *rows;
    error err;
} read_result;
read_result read_paths(const char *const *paths, size_t count, read_options options);

/* Through a file named data.csv. */
read_result read_bytes(span content, read_options options);

void check_rows(read_result result, const char *rows, const char *file, int line);
void check_refusal(read_result result, const char *text, const char *file, int line);

/* The last arguments are fields of read_options. */
#define OPTIONS(...) ((read_options){__VA_ARGS__})
#define assert_rows(result, rows) check_rows((result), (rows), __FILE__, __LINE__)
#define assert_refusal(result, text) check_refusal((result), (text), __FILE__, __LINE__)
#define assert_reads(content, rows, ...)                                                           \
    assert_rows(read_bytes(BYTES(content), OPTIONS(__VA_ARGS__)), rows)
#define assert_refuses(content, text, ...)                                                         \
    assert_refusal(read_bytes(BYTES(content), OPTIONS(__VA_ARGS__)), text)
