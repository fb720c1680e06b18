/* The formats whose rows are named cells, and which of them a file's start shows. */
#pragma once

#include "cli/readers/formats/data_file.h"

extern const row_format json_lines_format, libffm_format, libsvm_format, vowpal_wabbit_format;
extern const row_format parquet_format, tfrecord_format, ofrecord_format;

/* These two give NULL if no format recognises the bytes. */
const row_format *binary_format_of(span head);
const row_format *text_format_of(span preview);

/* Whether the settings say that the file is a table, though its rows look like sparse text. */
bool is_table_by_settings(const data_file *file);

/* Fails if a file starts as a format that clickd does not read. The error names that format, but
 * not the file. */
bool foreign_formats_check(span start, error *err);
