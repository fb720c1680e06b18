/* Gathers rows of cells into a block of columns. It reuses its memory from block to block. */
#pragma once

#include "cli/readers/cells/named_row.h"
#include "cli/readers/cells/wanted.h"

typedef struct block_builder block_builder;

/* Borrows `wanted`. */
block_builder *block_builder_create(const wanted_columns *wanted, error *err);
void block_builder_destroy(block_builder *b);

void block_builder_clear(block_builder *b);

/* Borrows the cells' text. `positions` has the index among `cells` of each wanted column; if some
 * are in the path, the wanted columns' own positions count instead. */
bool block_builder_add(block_builder *b, const span *cells, const size_t *positions, uint64_t line,
                       error *err);

/* Copies the text. `chosen` has each wanted column's cell or NULL, and then that of a weight which
 * the settings do not name. Only a list's cell may have several values. */
bool block_builder_add_named(block_builder *b, const named_row *row,
                             const named_cell *const *chosen, error *err);

/* Adds a row of another builder, and copies its text. */
bool block_builder_copy_row(block_builder *b, const block_builder *from, uint32_t row, error *err);

/* Adds a row of another builder under a new label, and borrows its text. */
bool block_builder_add_example(block_builder *b, const block_builder *from, uint32_t row,
                               bool is_click, error *err);

/* These two need a builder that has a row. The first also needs labels, and the second returns the
 * dropped row's line. */
span block_builder_last_label(const block_builder *b);
uint64_t block_builder_drop_last(block_builder *b);

/* The bytes of text that the builder has copied. */
size_t block_builder_held(const block_builder *b);

uint32_t block_builder_rows(const block_builder *b);

/* Some of the rows. Valid until the builder changes, or gives another view. */
columns block_builder_view(block_builder *b, uint32_t first, uint32_t rows, const char *file);

/* The wanted column of this number in the latest view. */
const column *block_builder_column(const block_builder *b, size_t number);
