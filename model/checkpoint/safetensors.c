#include "model/checkpoint/safetensors.h"

#include "base/files.h"
#include "base/memory.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "stored numbers are little-endian");

enum { LENGTH_BYTES = 8, LARGEST_HEADER = 1 << 20 };

static const char *const type_names[] = {"F32", "U32", "U64"};

size_t tensor_row_bytes(const tensor_entry *t) {
    return (size_t)t->columns * (t->type == ELEMENT_U64 ? 8 : 4);
}

static json_t *shape_of(const tensor_entry *t) {
    return json_pack(t->is_matrix ? "[II]" : "[I]", (json_int_t)t->rows, (json_int_t)t->columns);
}

/* Leaves each entry's offset relative to the data's start. */
static json_t *build_header(tensor_entry *entries, size_t count, uint64_t *data_size) {
    json_t *header = json_object();
    *data_size = 0;
    for (tensor_entry *t = entries; t < entries + count; t++) {
        t->offset = *data_size;
        *data_size += t->rows * tensor_row_bytes(t);
        json_t *entry =
            json_pack("{ss so s[II]}", "dtype", type_names[t->type], "shape", shape_of(t),
                      "data_offsets", (json_int_t)t->offset, (json_int_t)*data_size);
        if (json_object_set_new(header, t->name, entry) != 0) {
            json_decref(header);
            return NULL;
        }
    }
    return header;
}

/* Spaces pad the header, so that the tensors are aligned for readers that map the file. */
static bool write_header(tensor_file *f, const json_t *header, arena *memory, error *err) {
    const char *text = json_text(header, false, memory, err);
    uint64_t length = text ? round_up(strlen(text), 8) : 0;
    const char *padded = text ? arena_format(memory, err, "%-*s", (int)length, text) : NULL;
    f->data_offset = LENGTH_BYTES + length;
    return padded && file_write_at(f->descriptor, &length, LENGTH_BYTES, 0, err) &&
           file_write_at(f->descriptor, padded, length, LENGTH_BYTES, err);
}

bool tensor_file_create(tensor_file *f, const char *path, tensor_entry *entries, size_t count,
                        error *err) {
    *f = (tensor_file){.descriptor = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666)};
    if (f->descriptor < 0)
        return fail_errno(err, "cannot create");
    arena memory = {0};
    f->header = build_header(entries, count, &f->size);
    bool ok = write_header(f, f->header, &memory, err);
    arena_free(&memory);
    f->size += f->data_offset;
    for (size_t i = 0; i < count; i++)
        entries[i].offset += f->data_offset;
    return ok;
}

bool tensor_file_read_header(tensor_file *f, error *err) {
    uint64_t length;
    if (!file_read_at(f->descriptor, &length, LENGTH_BYTES, 0, err))
        return false;
    if (length > LARGEST_HEADER || LENGTH_BYTES + length > f->size)
        return fail(err, ERROR_INVALID, "not a safetensors file: its header's length is wrong");
    char *text = memory_zeroed(length, 1, err);
    if (text && file_read_at(f->descriptor, text, length, LENGTH_BYTES, err))
        f->header = json_parse((span){text, length}, err);
    free(text);
    f->data_offset = LENGTH_BYTES + length;
    json_object_del(f->header, "__metadata__");
    return f->header != NULL;
}

static const json_t *find_entry(const tensor_file *f, const char *name, error *err) {
    const json_t *entry = json_object_get(f->header, name);
    if (!entry)
        error_set(err, ERROR_INVALID, "the tensor %s is missing", name);
    return entry;
}

bool tensor_file_rows(const tensor_file *f, const char *name, uint64_t *rows, error *err) {
    const json_t *entry = find_entry(f, name, err);
    if (!entry)
        return false;
    const json_t *first = json_array_get(json_object_get(entry, "shape"), 0);
    *rows = (uint64_t)json_integer_value(first);
    if (!json_is_integer(first) || *rows > f->size)
        return fail(err, ERROR_INVALID, "the tensor %s has no sound shape", name);
    return true;
}

static bool check_form(const tensor_entry *t, const char *type, const json_t *shape, error *err) {
    json_t *expected = json_or_fail(shape_of(t), err);
    if (!expected)
        return false;
    bool same = json_equal(shape, expected) && strcmp(type, type_names[t->type]) == 0;
    json_decref(expected);
    if (same)
        return true;
    if (t->is_matrix)
        return fail(err, ERROR_INVALID, "the settings call for %s of shape [%" PRIu64 ", %u]",
                    type_names[t->type], t->rows, t->columns);
    return fail(err, ERROR_INVALID, "the settings call for %s of shape [%" PRIu64 "]",
                type_names[t->type], t->rows);
}

static bool locate(const tensor_file *f, const json_t *entry, tensor_entry *t, error *err) {
    const char *type;
    json_t *shape;
    json_int_t begin, end;
    if (!json_take(entry, err, "{ss so s[II]}", "dtype", &type, "shape", &shape, "data_offsets",
                   &begin, &end) ||
        !check_form(t, type, shape, err))
        return false;
    if (begin < 0 || end < begin || (uint64_t)end > f->size - f->data_offset ||
        (uint64_t)(end - begin) != t->rows * tensor_row_bytes(t))
        return fail(err, ERROR_INVALID, "its data_offsets do not fit its shape and the file");
    t->offset = f->data_offset + (uint64_t)begin;
    return true;
}

bool tensor_file_locate(const tensor_file *f, tensor_entry *entries, size_t count, error *err) {
    size_t located = 0;
    for (tensor_entry *t = entries; t < entries + count; t++) {
        t->offset = 0;
        if (t->is_optional && !json_object_get(f->header, t->name))
            continue;
        located++;
        const json_t *entry = find_entry(f, t->name, err);
        if (!entry)
            return false;
        if (!locate(f, entry, t, err))
            return fail_at(err, "tensor %s", t->name);
    }
    return json_object_size(f->header) == located ||
           fail(err, ERROR_INVALID, "it holds %zu tensors, and the settings call for %zu",
                json_object_size(f->header), located);
}

void tensor_file_close(tensor_file *f) {
    if (f->descriptor >= 0)
        close(f->descriptor);
    json_decref(f->header);
}
