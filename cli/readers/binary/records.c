/* TFRecord and OFRecord. A record is one row, or many: then each list holds its rows' values one
 * after the other, equally many for each. */
#include "cli/readers/binary/frames.h"
#include "cli/readers/binary/value_lists.h"
#include "cli/readers/formats/formats.h"

#include <inttypes.h>

#define MOST_RECORD_MEMORY ((size_t)2 << 30)

typedef struct {
    data_file *file;
    const wanted_columns *wanted;
    uint64_t records_read, rows_read;

    arena memory; /* this and the rest: of the record at hand */
    value_lists lists;
    size_t rows, next_row;
} records;

static bool all_share(const value_lists *lists, size_t rows) {
    for (size_t i = 0; i < lists->count; i++)
        if (lists->items[i].count % rows != 0)
            return false;
    return true;
}

static const value_list *find_label(const records *r) {
    const value_list *found = NULL;
    const char *label = r->wanted ? r->wanted->settings->data.label : NULL;
    for (size_t i = 0; label && i < r->lists.count; i++) {
        const value_list *list = &r->lists.items[i];
        if (span_is(list->name, label))
            return list;
        if (span_is_any_case(span_trim(list->name), label))
            found = list;
    }
    return found;
}

/* There are as many rows as labels. With no label, the columns of one value a row tell. One such
 * column alone might be a list that the config has wrong, so the whole record must then agree. */
static size_t count_rows(const records *r) {
    const value_list *label = find_label(r);
    if (label && label->count > 0)
        return label->count;
    size_t rows = SIZE_MAX, witnesses = 0;
    for (size_t i = 0; i < r->lists.count; i++) {
        const value_list *list = &r->lists.items[i];
        const wanted_column *use = r->wanted ? wanted_find(r->wanted, list->name) : NULL;
        if (list->count == 0 || list->count > rows || (r->wanted && (!use || use->separator)))
            continue;
        witnesses = (list->count == rows ? witnesses : 0) + (use != NULL);
        rows = list->count;
    }
    return rows < SIZE_MAX && (witnesses > 1 || all_share(&r->lists, rows)) ? rows : 1;
}

static row_outcome read_record(records *r, error *err) {
    bool is_tfrecord = r->file->format == &tfrecord_format;
    span bytes;
    arena_reset(&r->memory);
    r->records_read++;
    bool ok = frame_read(r->file->bytes, is_tfrecord, &r->memory, &bytes, err);
    if (ok && !bytes.data)
        return ROW_NONE;
    if (!ok || !(is_tfrecord ? value_lists_of_example(bytes, &r->memory, &r->lists, err)
                             : value_lists_of_ofrecord(bytes, &r->memory, &r->lists, err))) {
        error_add_place(err, "%s: record %" PRIu64, r->file->name, r->records_read);
        return ROW_FAILED;
    }
    r->rows = count_rows(r);
    r->next_row = 0;
    return ROW_READ;
}

static bool add_cell(const records *r, const value_list *list, named_row *row, error *err) {
    size_t width = list->count / r->rows;
    named_cell cell = {.name = list->name,
                       .shape = list->type == LIST_BYTES && width == 1 ? CELL_TEXT : CELL_VALUE};
    if (list->count % r->rows != 0) {
        cell.fault = arena_format(&row->memory, err,
                                  "record %" PRIu64 " holds %zu rows, which cannot share its %zu "
                                  "values (write equally many for each row, or one row a record)",
                                  r->records_read, r->rows, list->count);
        return cell.fault && named_row_add_cell(row, cell, err);
    }
    if (!named_row_add_cell(row, cell, err))
        return false;
    if (r->wanted && !wanted_find(r->wanted, list->name))
        return true;
    for (size_t i = 0; i < width; i++)
        if (!value_list_copy(list, r->next_row * width + i, row, err))
            return false;
    return true;
}

static row_outcome next(void *state, named_row *row, error *err) {
    records *r = state;
    row_outcome outcome = r->next_row < r->rows ? ROW_READ : read_record(r, err);
    if (outcome != ROW_READ)
        return outcome;
    row->place = ++r->rows_read;
    for (size_t i = 0; i < r->lists.count; i++)
        if (!add_cell(r, &r->lists.items[i], row, err))
            return ROW_FAILED;
    r->next_row++;
    return ROW_READ;
}

static void *open_file(data_file *file, const wanted_columns *wanted, error *err) {
    records *r = memory_zeroed(1, sizeof *r, err);
    if (r)
        *r = (records){.file = file, .wanted = wanted, .memory.limit = MOST_RECORD_MEMORY};
    return r;
}

static void close_file(void *state) {
    arena_free(&((records *)state)->memory);
    free(state);
}

const row_format tfrecord_format = {"TFRecord", false, frames_are_tfrecord,
                                    open_file,  next,  close_file};
const row_format ofrecord_format = {"OFRecord", false, frames_are_ofrecord,
                                    open_file,  next,  close_file};
