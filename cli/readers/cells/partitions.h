/* The columns that a file has from the folders above it, such as country=de/. */
#pragma once

#include "cli/readers/cells/named_row.h"

typedef struct {
    span name, value; /* the value is empty if it is missing */
} partition;

/* All zeros is an empty one. */
typedef struct {
    ARRAY(partition) items; /* the outermost first, and each name once */
    arena memory;
} partition_list;

/* Replaces the list with that of a file, or of "-". All folders above the file count, whether or
 * not the path names them. */
bool partitions_of_path(partition_list *list, const char *path, error *err);
void partitions_free(partition_list *list);

/* Adds a cell for each partition whose name the row lacks. The cells borrow from the list. */
bool partitions_add_to_row(const partition_list *list, named_row *row, error *err);
