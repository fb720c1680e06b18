/* CSV and TSV as named rows, with no config to tell the header and the separator by. */
#pragma once

#include "ops/readers/data_file.h"

extern const row_format csv_rows_format;

/* Of what the format's `open` returned. */
bool csv_rows_lack_header(const void *state);
cell_separator csv_rows_separator(const void *state);
