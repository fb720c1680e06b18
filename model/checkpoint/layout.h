/* Which files a checkpoint has, and which tensors each holds. Saving and loading both follow this.
 */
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

/* Rows pass between the store and a table's file in blocks of these. A record's values have
 * its table's own dim, where a stored row has room for the widest. */
typedef struct {
    uint64_t id;
    row_facts facts;
    float values[];
} row_record;

enum { MOST_TABLE_TENSORS = 3 + 2 * (1 + MOST_OPTIMIZER_SLOTS) };

/* A table's file has one tensor for each part of a record, and one row of it for each record. */
typedef struct {
    tensor_entry entries[MOST_TABLE_TENSORS];
    size_t places[MOST_TABLE_TENSORS]; /* where each lies in a record */
    size_t count;
    uint32_t dim, parts;
    size_t record_size, block_rows;
    char *records, *column; /* room for a block, and for one tensor's part of it */
} table_layout;

bool table_layout_init(table_layout *l, const model_settings *settings, uint32_t table,
                       uint64_t rows, error *err);
void table_layout_free(table_layout *l);

static inline row_record *table_record(const table_layout *l, size_t index) {
    return (row_record *)(l->records + index * l->record_size);
}

static inline size_t table_record_floats(const table_layout *l) {
    return (size_t)l->parts * (l->dim + 1);
}

/* Between a record's values and a stored row of a model with these settings. */
void record_from_row(const table_layout *l, const model_settings *settings, const float *row,
                     float *values);
void row_from_record(const table_layout *l, const model_settings *settings, const float *values,
                     float *row);

/* Move the block's first `count` records to or from the file's rows, from `first` on. */
bool table_write_block(table_layout *l, const tensor_file *f, uint64_t first, size_t count,
                       error *err);
bool table_read_block(table_layout *l, const tensor_file *f, uint64_t first, size_t count,
                      error *err);
