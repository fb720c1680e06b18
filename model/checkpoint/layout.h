/* Which files a checkpoint has, and which tensors each holds, for saving and loading alike. */
#pragma once

#include "model/checkpoint/safetensors.h"
#include "model/store/stored_model.h"

#define MANIFEST_FILE "manifest.json"
#define DENSE_FILE "dense.safetensors"
#define SIGHTINGS_FILE "sightings.safetensors"

typedef struct {
    char text[32];
} file_name;

file_name table_file_name(uint32_t table);

/* Whether a checkpoint could have a file of this name. */
bool is_checkpoint_file(const char *name);

/* One for each dense_tensor_at. The caller frees the list. */
tensor_entry *dense_entries(const network *n, error *err);

/* The one tensor of SIGHTINGS_FILE, which a checkpoint has only if ids are waiting. */
static inline tensor_entry sightings_entry(uint64_t count) {
    return (tensor_entry){.name = "sightings", .type = ELEMENT_U64, .rows = count, .columns = 1};
}

/* A row on its way between the store and a table's file. Its values have the table's own dim,
 * where a stored row has room for the widest. */
typedef struct {
    uint64_t id;
    row_facts facts;
    float values[];
} file_row;

enum { MOST_TABLE_TENSORS = 3 + 2 * (1 + MOST_OPTIMIZER_SLOTS) };

/* A table's file has one tensor for each member of a file_row. Rows pass through it in blocks. */
typedef struct {
    tensor_entry entries[MOST_TABLE_TENSORS];
    size_t places[MOST_TABLE_TENSORS]; /* where each tensor's value lies in a file_row */
    size_t count;
    uint32_t dim, parts;
    size_t row_size, block_rows;
    char *block, *column; /* room for a block, and for one tensor's part of it */
} table_layout;

bool table_layout_init(table_layout *l, const model_settings *settings, uint32_t table,
                       uint64_t rows, error *err);
void table_layout_free(table_layout *l);

static inline file_row *block_row(const table_layout *l, size_t index) {
    return (file_row *)(l->block + index * l->row_size);
}

static inline size_t file_row_floats(const table_layout *l) {
    return (size_t)l->parts * (l->dim + 1);
}

/* Convert between a file_row's values and a stored row of a model with these settings. */
void row_to_file(const table_layout *l, const model_settings *settings, const float *row,
                 float *values);
void row_from_file(const table_layout *l, const model_settings *settings, const float *values,
                   float *row);

/* Move the block's first `count` rows to or from the file, where they start at row `first`. */
bool table_write_block(table_layout *l, const tensor_file *f, uint64_t first, size_t count,
                       error *err);
bool table_read_block(table_layout *l, const tensor_file *f, uint64_t first, size_t count,
                      error *err);
