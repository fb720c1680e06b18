/* A line of libsvm or Vowpal Wabbit, taken apart: a label, and entries that stand in namespaces.
 * All of it borrows from the line. */
#pragma once

#include "base/memory.h"
#include "base/span.h"

typedef struct {
    span name;    /* "price", or libsvm's "17" */
    span text;    /* its value as written; `data` is NULL if it has none */
    span id;      /* what it gives its namespace's column: its name, or all of "color:red" */
    double value; /* times its namespace's scale; NaN if it is missing */
    bool is_scaled, is_word; /* `text` does not spell `value`; `text` is no number */
} sparse_entry;

typedef struct {
    span name;
    size_t first, end; /* among the line's entries */
} sparse_namespace;

/* All zeros is an empty one. */
typedef struct {
    span label, weight; /* empty if the line has none */
    ARRAY(sparse_namespace) namespaces;
    ARRAY(sparse_entry) entries;
} sparse_line;

void sparse_line_clear(sparse_line *line);
void sparse_line_free(sparse_line *line);

/* The entries added after a namespace are that namespace's. */
bool sparse_line_add_namespace(sparse_line *line, span name, error *err);
bool sparse_line_add_entry(sparse_line *line, sparse_entry entry, error *err);

/* Reads `entry->text` into `value`. False if it is neither a number nor a word for none. */
bool sparse_entry_read_value(sparse_entry *entry);
