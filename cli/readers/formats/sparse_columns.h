/* Turns a sparse line into named cells. Each namespace is a column of weighted ids. An entry that
 * is singled out is a column of its own instead, and holds its value. */
#pragma once

#include "cli/readers/cells/named_row.h"
#include "cli/readers/cells/wanted.h"
#include "cli/readers/formats/sparse_line.h"

typedef struct {
    span column;
    span name, namespace_name; /* of the entry; the second is empty for any */
    bool needs_value;          /* it matches only an entry that has a value */
    bool is_zero_if_absent;
} singled_entry;

/* All zeros is an empty one. */
typedef struct {
    const wanted_columns *wanted; /* may be NULL */
    ARRAY(struct singled_state) singled;
    bool is_sorted;
} sparse_columns;

/* Borrows the entry's text. */
bool sparse_columns_single_out(sparse_columns *s, singled_entry entry, error *err);
void sparse_columns_free(sparse_columns *s);

/* Adds the line's cells, which borrow from it. It reorders the line's namespaces. */
bool sparse_columns_fill(sparse_columns *s, sparse_line *line, named_row *row, error *err);

/* Fails if the label is wanted, and is of a kind that these formats have and clickd has not. */
bool sparse_label_check(const wanted_columns *wanted, span label, error *err);
