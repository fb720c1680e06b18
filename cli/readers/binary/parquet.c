/* Parquet, from the batches of text that parquet_to_text.py describes. */
#include "cli/readers/binary/pyarrow_child.h"
#include "cli/readers/formats/formats.h"

#include <inttypes.h>

typedef struct {
    named_cell cell;
    token_origin origin;
    const uint64_t *row_ends, *value_bounds; /* of the batch at hand, as are the members below */
    const char *text;
    const float *weights;
} parquet_column;

typedef struct {
    data_file *file;
    pyarrow_child child;
    arena schema, batch;
    ARRAY(span) names;             /* of all columns */
    ARRAY(parquet_column) columns; /* those that are wanted */
    uint64_t file_size, file_rows, rows_read;
    size_t rows, next_row; /* of the batch */
} parquet;

static bool add_column(parquet *p, span message, error *err) {
    char kind = message.data[1];
    span name = span_after(message, 3);
    if (!array_reserve(&p->names, p->names.count + 1, err) ||
        !array_reserve(&p->columns, p->columns.count + 1, err))
        return false;
    p->names.items[p->names.count++] = name;
    named_cell cell = {.name = name, .shape = kind == 'T' ? CELL_TEXT : CELL_VALUE};
    if (message.data[2] != '-')
        cell.shape = message.data[2] == 'W' ? CELL_WEIGHTED : CELL_LIST;
    if (kind == 'N')
        cell.fault = "a struct, a map to anything but numbers, or a list of lists is not a value "
                     "(flatten it)";
    if (kind != 'U')
        p->columns.items[p->columns.count++] =
            (parquet_column){.cell = cell,
                             .origin = kind == 'F'   ? TOKEN_SINGLE
                                       : kind == 'D' ? TOKEN_DOUBLE
                                                     : TOKEN_TEXT};
    return true;
}

static bool read_schema(parquet *p, error *err) {
    for (span message; pyarrow_read_message(&p->child, &p->schema, &message, err);) {
        if (message.data[0] == 'S') {
            p->file_rows = strtoull(message.data + 1, NULL, 10);
            return true;
        }
        if (!add_column(p, message, err))
            break;
    }
    return false;
}

static bool check_columns(const parquet *p, const wanted_columns *wanted, error *err) {
    size_t *positions = memory_zeroed(wanted->count, sizeof *positions, err);
    bool ok = positions && wanted_locate(wanted, p->names.items, p->names.count, NAMES_FROM_SCHEMA,
                                         positions, err);
    free(positions);
    return ok;
}

static bool read_batch(parquet *p, bool *ended, error *err) {
    span message, ends, bounds, text, weights = {0};
    arena_reset(&p->batch);
    if (!pyarrow_read_message(&p->child, &p->batch, &message, err))
        return false;
    *ended = message.data[0] == 'Z';
    if (*ended)
        return p->rows_read == p->file_rows ||
               fail(err, ERROR_INVALID,
                    "the file ends, but should have %" PRIu64 " rows (copy or write it again)",
                    p->file_rows);
    p->rows = strtoull(message.data + 1, NULL, 10);
    p->next_row = 0;
    for (parquet_column *c = p->columns.items; c < p->columns.items + p->columns.count; c++) {
        if (c->cell.fault)
            continue;
        if ((c->cell.shape == CELL_WEIGHTED &&
             !pyarrow_read_piece(&p->child, &p->batch, &weights, err)) ||
            !pyarrow_read_piece(&p->child, &p->batch, &ends, err) ||
            !pyarrow_read_piece(&p->child, &p->batch, &bounds, err) ||
            !pyarrow_read_piece(&p->child, &p->batch, &text, err))
            return false;
        c->row_ends = (const void *)ends.data;
        c->value_bounds = (const void *)bounds.data;
        c->text = text.data;
        c->weights = (const void *)weights.data;
    }
    return true;
}

static bool add_cell(const parquet_column *c, size_t at, named_row *row, error *err) {
    if (!named_row_add_cell(row, c->cell, err))
        return false;
    if (c->cell.fault)
        return true;
    bool has_weights = c->cell.shape == CELL_WEIGHTED;
    bool is_list = has_weights || c->cell.shape == CELL_LIST;
    size_t first = is_list && at > 0 ? c->row_ends[at - 1] : at;
    for (size_t i = first; i < (is_list ? c->row_ends[at] : at + 1); i++) {
        uint32_t size = (uint32_t)(c->value_bounds[i + 1] - c->value_bounds[i]);
        token value = {c->text + c->value_bounds[i], size, size > 0 ? c->origin : TOKEN_TEXT};
        if (!(has_weights ? named_row_add_weighted(row, value, c->weights[i], err)
                          : named_row_add_value(row, value, err)))
            return false;
    }
    return true;
}

static row_outcome next(void *state, named_row *row, error *err) {
    parquet *p = state;
    for (bool ended; p->next_row == p->rows;) {
        if (!read_batch(p, &ended, err)) {
            error_add_place(err, "%s: from row %" PRIu64, p->file->name, p->rows_read + 1);
            return ROW_FAILED;
        }
        if (ended) {
            p->file->jumped_to = p->file_size;
            return ROW_NONE;
        }
    }
    row->place = ++p->rows_read;
    double share = (double)p->rows_read / (double)size_max(p->file_rows, p->rows_read);
    p->file->jumped_to = (uint64_t)(share * (double)p->file_size);
    for (size_t i = 0; i < p->columns.count; i++)
        if (!add_cell(&p->columns.items[i], p->next_row, row, err))
            return ROW_FAILED;
    p->next_row++;
    return ROW_READ;
}

static void close_file(void *state) {
    parquet *p = state;
    pyarrow_stop(&p->child);
    arena_free(&p->schema);
    arena_free(&p->batch);
    free(p->names.items);
    free(p->columns.items);
    free(p);
}

static bool start(parquet *p, const wanted_columns *wanted, error *err) {
    int descriptor;
    if (!byte_source_seekable(p->file->bytes, &descriptor, &p->file_size))
        return fail(err, ERROR_INVALID,
                    "Parquet is read from its end, so it cannot come through a pipe or inside gzip "
                    "or zstd (save it as a plain file)");
    return pyarrow_start(&p->child, descriptor, wanted, err) && read_schema(p, err) &&
           (!wanted || check_columns(p, wanted, err));
}

static void *open_file(data_file *file, const wanted_columns *wanted, error *err) {
    parquet *p = memory_zeroed(1, sizeof *p, err);
    if (!p)
        return NULL;
    p->file = file;
    if (start(p, wanted, err))
        return p;
    error_add_place(err, "%s", file->name);
    close_file(p);
    return NULL;
}

/* No column's name has a control character after the magic word. */
static bool recognises(span head) {
    return head.size > 4 && span_starts_with(head, span_of("PAR1")) &&
           (unsigned char)head.data[4] < ' ' && !span_has_only((span){head.data + 4, 1}, "\t\r\n");
}

const row_format parquet_format = {"Parquet", true, recognises, open_file, next, close_file};
