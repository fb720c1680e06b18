/* CSV and TSV as named rows, with no config to tell the header and the separator by. */
#pragma once

#include "cli/init/sample.h"

extern const row_format csv_rows_format;

/* Gives the sample the header and the separator that the format's `open` found. */
bool csv_rows_describe(const void *state, sample *s, error *err);
