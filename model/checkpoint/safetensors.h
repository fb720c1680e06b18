/* Safetensors files: 8 bytes of length, a JSON header, then the tensors' bytes. Tensors are read
 * and written in pieces, at the offsets that this file works out. Errors leave the path to the
 * caller. */
#pragma once

#include "base/json/json.h"
#include "model/network/network.h"

typedef enum { ELEMENT_F32, ELEMENT_U32, ELEMENT_U64 } element_type;

typedef struct {
    char name[TENSOR_NAME_SIZE];
    element_type type;
    uint64_t rows;
    uint32_t columns;
    bool is_matrix; /* if not, the shape is [rows], and `columns` is 1 */
    bool is_optional;
    uint64_t offset; /* in the file; 0 for an optional tensor that the file lacks */
} tensor_entry;

size_t tensor_row_bytes(const tensor_entry *t);

typedef struct {
    int descriptor;
    uint64_t size;
    json_t *header;
    uint64_t data_offset;
} tensor_file;

/* Writes the header and sets each entry's offset. Close the file even if this fails. */
bool tensor_file_create(tensor_file *f, const char *path, tensor_entry *entries, size_t count,
                        error *err);

/* Takes over an open file, and reads its header. Close the file even if this fails. */
bool tensor_file_read_header(tensor_file *f, error *err);

/* The first dimension of a tensor. */
bool tensor_file_rows(const tensor_file *f, const char *name, uint64_t *rows, error *err);

/* Sets each entry's offset. The file must hold these tensors, unless they are optional, with these
 * types and shapes, and no others. */
bool tensor_file_locate(const tensor_file *f, tensor_entry *entries, size_t count, error *err);

void tensor_file_close(tensor_file *f);
