#include "model/checkpoint/layout.h"

#include "base/files.h"
#include "base/memory.h"
#include "base/threads/priority.h"
#include "model/network/optimizer.h"

#include <assert.h>
#include <fnmatch.h>
#include <stdio.h>

enum { BLOCK_BYTES = 1 << 20 };

file_name table_file_name(uint32_t table) {
    file_name name;
    snprintf(name.text, sizeof name.text, "table-%04u.safetensors", table);
    return name;
}

bool is_checkpoint_file(const char *name) {
    return strcmp(name, MANIFEST_FILE) == 0 || strcmp(name, DENSE_FILE) == 0 ||
           strcmp(name, SIGHTINGS_FILE) == 0 ||
           fnmatch("table-[0-9][0-9][0-9][0-9].safetensors", name, 0) == 0;
}

tensor_entry *dense_entries(const network *n, error *err) {
    size_t count = dense_tensor_count(n);
    tensor_entry *entries = memory_zeroed(count, sizeof *entries, err);
    for (size_t i = 0; entries && i < count; i++) {
        dense_tensor t = dense_tensor_at(n, i);
        const parameter *p = t.parameter;
        entries[i] = p->rows > 0
                         ? (tensor_entry){.rows = p->rows, .columns = p->columns, .is_matrix = true}
                         : (tensor_entry){.rows = p->columns, .columns = 1};
        entries[i].is_optional = t.is_lead;
        snprintf(entries[i].name, sizeof entries[i].name, "%s", t.name);
    }
    return entries;
}

static void add_tensor(table_layout *l, const char *name, const char *slot, tensor_entry form,
                       size_t place) {
    assert(l->count < MOST_TABLE_TENSORS);
    snprintf(form.name, sizeof form.name, "%s%s%s", name, slot ? "." : "", slot ? slot : "");
    l->entries[l->count] = form;
    l->places[l->count++] = place;
}

bool table_layout_init(table_layout *l, const model_settings *settings, uint32_t table,
                       uint64_t rows, error *err) {
    optimizer_kind optimizer = settings->train.embedding_optimizer.type;
    uint32_t dim = settings->tables.items[table].dim;
    tensor_entry word = {.type = ELEMENT_U32, .rows = rows, .columns = 1};
    tensor_entry id = {.type = ELEMENT_U64, .rows = rows, .columns = 1};
    tensor_entry wide = {.rows = rows, .columns = 1};
    tensor_entry vector = {.rows = rows, .columns = dim, .is_matrix = true};
    *l = (table_layout){.dim = dim, .parts = 1 + optimizer_slots(optimizer)};
    add_tensor(l, "ids", NULL, id, offsetof(file_row, id));
    add_tensor(l, "count", NULL, word, offsetof(file_row, facts.count));
    add_tensor(l, "trained_at", NULL, word, offsetof(file_row, facts.trained_at));
    size_t place = offsetof(file_row, values);
    for (uint32_t part = 0; part < l->parts; part++) {
        const char *slot = part > 0 ? optimizer_slot_name(optimizer, part - 1) : NULL;
        if (dim > 0)
            add_tensor(l, "vector", slot, vector, place);
        add_tensor(l, "wide", slot, wide, place + dim * sizeof(float));
        place += (dim + 1) * sizeof(float);
    }
    l->row_size = round_up(place, _Alignof(file_row));
    l->block_rows = size_min(BLOCK_BYTES / l->row_size, size_max(rows, 1));
    l->block = memory_zeroed(l->block_rows, l->row_size, err);
    l->column = memory_zeroed(l->block_rows, l->row_size, err);
    return l->block && l->column;
}

void table_layout_free(table_layout *l) {
    free(l->block);
    free(l->column);
}

/* Each part is a vector, any room that it does not need, and a wide weight. */
static void copy_parts(const table_layout *l, const float *from, size_t from_width, float *to,
                       size_t to_width) {
    assert(from_width > l->dim && to_width > l->dim);
    for (uint32_t part = 0; part < l->parts; part++, from += from_width, to += to_width) {
        memcpy(to, from, l->dim * sizeof(float));
        memset(to + l->dim, 0, (to_width - l->dim - 1) * sizeof(float));
        to[to_width - 1] = from[from_width - 1];
    }
}

void row_to_file(const table_layout *l, const model_settings *settings, const float *row,
                 float *values) {
    copy_parts(l, row, row_weight_count(settings), values, l->dim + 1);
}

void row_from_file(const table_layout *l, const model_settings *settings, const float *values,
                   float *row) {
    copy_parts(l, values, l->dim + 1, row, row_weight_count(settings));
}

bool table_write_block(table_layout *l, const tensor_file *f, uint64_t first, size_t count,
                       error *err) {
    assert(count <= l->block_rows);
    for (size_t t = 0; t < l->count; t++) {
        size_t bytes = tensor_row_bytes(&l->entries[t]);
        priority_give_way();
        for (size_t i = 0; i < count; i++)
            memcpy(l->column + i * bytes, (char *)block_row(l, i) + l->places[t], bytes);
        if (!file_write_at(f->descriptor, l->column, count * bytes,
                           l->entries[t].offset + first * bytes, err))
            return false;
    }
    return true;
}

bool table_read_block(table_layout *l, const tensor_file *f, uint64_t first, size_t count,
                      error *err) {
    assert(count <= l->block_rows);
    for (size_t t = 0; t < l->count; t++) {
        size_t bytes = tensor_row_bytes(&l->entries[t]);
        priority_give_way();
        if (!file_read_at(f->descriptor, l->column, count * bytes,
                          l->entries[t].offset + first * bytes, err))
            return false;
        for (size_t i = 0; i < count; i++)
            memcpy((char *)block_row(l, i) + l->places[t], l->column + i * bytes, bytes);
    }
    return true;
}
