#include "ops/init/sample.h"

#include "base/log.h"
#include "ops/init/csv_rows.h"
#include "ops/readers/file_set.h"

#include <inttypes.h>

enum { MOST_ROWS = 10000, MOST_SAMPLED_COLUMNS = 10000, MOST_BYTES = 64 << 20 };

typedef struct {
    sample *sample;
    named_row row;
    size_t bad_rows;
} sampler;

static bool is_column_of(const sample_column *c, const named_cell *cell) {
    return c->role == cell->role && span_equal(c->name, cell->name);
}

/* Most rows have their cells in the same order, so the search starts after the last cell's. */
static sample_column *find_column(sample *s, const named_cell *cell, size_t *next, error *err) {
    size_t count = s->columns.count;
    for (size_t i = 0; i < count; i++) {
        size_t at = (*next + i) % count;
        if (is_column_of(&s->columns.items[at], cell)) {
            *next = at + 1;
            return &s->columns.items[at];
        }
    }
    if (count == MOST_SAMPLED_COLUMNS) {
        error_set(err, ERROR_INVALID, "the data has more than %d columns (leave some out)",
                  MOST_SAMPLED_COLUMNS);
        return NULL;
    }
    const char *name = arena_copy(&s->memory, cell->name, err);
    if (!name || !array_reserve(&s->columns, count + 1, err))
        return NULL;
    s->columns.items[count] = (sample_column){.name = {name, cell->name.size}, .role = cell->role};
    *next = ++s->columns.count;
    return &s->columns.items[count];
}

static bool add_values(sample *s, sample_column *c, const token *values, size_t count, error *err) {
    if (!array_reserve(&c->values, c->values.count + count, err))
        return false;
    for (const token *value = values; value < values + count; value++) {
        span text = {value->data, value->size};
        if (text.size == 0 || (value->origin != TOKEN_TEXT && span_is_any_case(text, "nan")))
            continue;
        text.data = arena_copy(&s->memory, text, err);
        if (!text.data)
            return false;
        c->values.items[c->values.count++] = text;
    }
    return true;
}

static bool add_row(sample *s, const named_row *row, error *err) {
    s->rows++;
    for (size_t i = 0, next = 0; i < row->cells.count; i++) {
        const named_cell *cell = &row->cells.items[i];
        sample_column *c = find_column(s, cell, &next, err);
        if (!c || (cell->count > 0 &&
                   !add_values(s, c, row->values.items + cell->first, cell->count, err)))
            return false;
        c->is_list |= cell->shape == CELL_LIST || cell->count > 1;
        c->is_text |= cell->shape == CELL_TEXT;
        c->is_nested |= cell->fault != NULL;
        c->is_repeated |= c->last_row == s->rows;
        c->last_row = s->rows;
    }
    return true;
}

static bool is_full(const sampler *s) {
    return s->sample->rows + s->bad_rows >= MOST_ROWS || s->sample->memory.used >= MOST_BYTES;
}

static bool read_rows(sampler *s, const data_file *file, const row_format *format, void *state,
                      error *err) {
    while (!is_full(s)) {
        named_row_clear(&s->row);
        row_outcome outcome = format->next(state, &s->row, err);
        if (outcome == ROW_NONE || outcome == ROW_FAILED)
            return outcome == ROW_NONE;
        if (outcome == ROW_READ && !add_row(s->sample, &s->row, err))
            return false;
        if (outcome == ROW_BAD && s->bad_rows++ == 0)
            log_warning("%s:%" PRIu64 ": %s; training will need --skip-bad-rows", file->name,
                        s->row.place, err->message);
    }
    return true;
}

static bool read_file(sampler *s, data_file *file, error *err) {
    const row_format *format = file->format ? file->format : &csv_rows_format;
    void *state = format->open(file, NULL, err);
    if (!state)
        return false;
    sample *out = s->sample;
    if (!out->format) {
        out->format = format;
        out->lacks_header = !file->format && csv_rows_lack_header(state);
        out->allows_decimal_commas = !file->format && !separator_is(csv_rows_separator(state), ',');
    }
    bool ok = read_rows(s, file, format, state, err);
    format->close(state);
    return ok;
}

bool sample_read(sample *out, const char *const *paths, size_t count, error *err) {
    *out = (sample){0};
    const data_settings dialect = {.encoding = "utf-8", .separator = "auto", .decimal = "auto"};
    sampler s = {.sample = out};
    file_set set;
    bool ok = file_set_gather(&set, paths, count, err);
    for (size_t i = 0; ok && i < set.files.count && !is_full(&s); i++) {
        data_file file;
        listed_file listed = set.files.items[i];
        ok = data_file_open(&file, listed.path, &dialect, err) &&
             ((listed.may_be_empty && data_file_is_blank(&file)) || read_file(&s, &file, err));
        data_file_close(&file);
    }
    file_set_free(&set);
    named_row_free(&s.row);
    return ok && (out->rows > 0 ||
                  fail(err, ERROR_INVALID, "%s: there is no row to guess from (give some data)",
                       name_of_path(paths[0])));
}

void sample_free(sample *s) {
    for (size_t i = 0; i < s->columns.count; i++)
        free(s->columns.items[i].values.items);
    free(s->columns.items);
    arena_free(&s->memory);
}
