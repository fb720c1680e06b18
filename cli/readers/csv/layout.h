/* Works out from a file's first lines how it is laid out. */
#pragma once

#include "cli/readers/formats/data_file.h"

typedef struct {
    cell_separator separator;
    size_t skipped_lines; /* before the header, or before the rows if there is none */
    bool has_header;      /* it may lack columns; locating them says which */
    bool lacks_label;     /* without a header: the rows leave out the label of data.columns */
} layout;

/* Errors name the file. */
bool layout_detect(layout *found, const data_file *file, const wanted_columns *wanted, error *err);
