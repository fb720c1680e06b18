#include "cli/init/sample.h"

#include "base/log.h"
#include "base/random.h"
#include "cli/readers/file_set.h"
#include "cli/readers/formats/formats.h"
#include "model/features/values.h"

#include <inttypes.h>
#include <math.h>

/* At 0.1% clicks, this many rows have the few hundred that show an outcome for what it is. */
enum { MOST_ROWS = 500000, MOST_BYTES = 192 << 20 };

/* A round samples this many files. More rounds follow only while the sample has few rows. */
enum { FILES_IN_A_ROUND = 16, FEW_ROWS = 100000, MOST_ROUNDS = 8 };

enum { MOST_SAMPLED_COLUMNS = 10000, ROWS_BETWEEN_WEIGHINGS = 16, LONGEST_NUMBER = 64 };

typedef struct {
    sample *sample;
    data_settings dialect;
    partition_list folders; /* above the file at hand */
    named_row row;
    size_t bad_rows;
    error first_fault; /* of the bad rows */
    double limit;      /* how full the sample may be when the file at hand is left, up to 1 */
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

static bool add_row(sample *s, named_row *row, const partition_list *folders, error *err) {
    size_t own_cells = row->cells.count;
    if (!partitions_add_to_row(folders, row, err))
        return false;
    for (size_t i = 0, next = 0; i < row->cells.count; i++) {
        const named_cell *cell = &row->cells.items[i];
        /* The reader has erased the names of an export's own keys, which are no columns. */
        if (row->is_event && cell->name.size == 0)
            continue;
        sample_column *c = find_column(s, cell, &next, err);
        if (!c || !sample_column_add(c, s->rows, row, cell, &s->memory, err))
            return false;
        c->is_in_path |= i >= own_cells;
    }
    s->rows++;
    return true;
}

/* How full the sample is, from 0 to 1, by its rows or by its memory. */
static double fullness(const sampler *s) {
    const sample *out = s->sample;
    size_t bytes = out->memory.used + out->columns.count * out->rows * sizeof(uint32_t);
    for (size_t i = 0; i < out->columns.count; i++)
        bytes += sample_column_bytes(&out->columns.items[i]);
    return fmax((double)(out->rows + s->bad_rows) / MOST_ROWS, (double)bytes / MOST_BYTES);
}

static void note_bad_row(sampler *s, const data_file *file, const error *fault) {
    if (s->bad_rows++ > 0)
        return;
    s->first_fault = *fault;
    error_add_place(&s->first_fault, "%s:%" PRIu64, file->name, s->row.place);
}

static bool read_rows(sampler *s, const data_file *file, const row_format *format, void *state,
                      error *err) {
    for (size_t i = 1; i % ROWS_BETWEEN_WEIGHINGS != 1 || fullness(s) < s->limit; i++) {
        named_row_clear(&s->row);
        row_outcome outcome = format->next(state, &s->row, err);
        if (outcome == ROW_NONE || outcome == ROW_FAILED)
            return outcome == ROW_NONE;
        if (outcome == ROW_BAD)
            note_bad_row(s, file, err);
        else if (!add_row(s->sample, &s->row, &s->folders, err))
            return false;
    }
    return true;
}

static bool describe(sample *s, const data_file *file, const void *state, error *err) {
    s->format = file->format ? file->format : &csv_rows_format;
    s->is_text = file->text != NULL;
    s->is_sparse = s->format == &libffm_format || s->format == &libsvm_format ||
                   s->format == &vowpal_wabbit_format;
    return file->format || csv_rows_describe(state, s, err);
}

static bool read_file(sampler *s, data_file *file, error *err) {
    if (is_table_by_settings(file))
        file->format = NULL;
    const row_format *format = file->format ? file->format : &csv_rows_format;
    void *state = format->open(file, NULL, err);
    if (!state)
        return false;
    bool ok = (s->sample->format || describe(s->sample, file, state, err)) &&
              read_rows(s, file, format, state, err);
    format->close(state);
    return ok;
}

static bool read_listed(sampler *s, const listed_file *listed, error *err) {
    data_file file;
    bool ok = data_file_open(&file, listed->path, &s->dialect, err) &&
              partitions_of_path(&s->folders, listed->path, err) &&
              ((listed->may_be_empty && data_file_is_blank(&file)) || read_file(s, &file, err));
    data_file_close(&file);
    return ok;
}

/* Files are often split by day or by country, so each round takes one from each stretch of the
 * list. Its place in the stretch varies, or every day could give the same country. */
static bool read_round(sampler *s, const file_set *set, size_t stretch, size_t round, error *err) {
    size_t count = set->files.count;
    for (size_t first = 0; first < count && fullness(s) < 1; first += stretch) {
        size_t size = size_min(stretch, count - first),
               files_left = divide_up(count - first, stretch);
        size_t at = first + (round + (first > 0 ? hash_mix(first) % size : 0)) % size;
        s->limit = fullness(s) + (1 - fullness(s)) / (double)files_left;
        if (round < size && !read_listed(s, &set->files.items[at], err))
            return false;
    }
    return true;
}

static bool read_files(sampler *s, const file_set *set, error *err) {
    size_t stretch = divide_up(set->files.count, FILES_IN_A_ROUND);
    for (size_t round = 0; round < stretch && s->sample->rows < FEW_ROWS; round++)
        if ((round < MOST_ROUNDS || s->sample->rows == 0) &&
            !read_round(s, set, stretch, round, err))
            return false;
    return true;
}

static bool check_rows(const sampler *s, const char *name, error *err) {
    if (s->sample->rows == 0 && s->bad_rows > 0) {
        *err = s->first_fault;
        return false;
    }
    if (s->bad_rows > 0)
        log_warning("%s; training will need --skip-bad-rows", s->first_fault.message);
    return s->sample->rows > 0 ||
           fail(err, ERROR_INVALID, "%s: there is no example to guess from (give some data)", name);
}

static bool finish(sample *s, const char *name, error *err) {
    for (size_t i = 0; i < s->columns.count; i++)
        if (!sample_column_fill(&s->columns.items[i], s->rows, err))
            return false;
    decimal_guess(s);
    return s->encoding.value || encoding_guess(s, err) || fail_at(err, "%s", name);
}

bool sample_read(sample *out, const char *const *paths, size_t count, const data_settings *given,
                 error *err) {
    *out = (sample){.encoding.value = given->encoding,
                    .separator.value = given->separator,
                    .decimal.value = given->decimal};
    /* A pipe cannot be read twice, so text is decoded after its encoding has been guessed. */
    sampler s = {.sample = out,
                 .dialect = {.encoding = given->encoding ? given->encoding : NO_ENCODING,
                             .separator = given->separator ? given->separator : "auto",
                             .decimal = "auto"}};
    const char *name = name_of_path(paths[0]);
    file_set set;
    bool ok = file_set_gather(&set, paths, count, err) && read_files(&s, &set, err) &&
              check_rows(&s, name, err) && finish(out, name, err);
    file_set_free(&set);
    partitions_free(&s.folders);
    named_row_free(&s.row);
    return ok;
}

void sample_free(sample *s) {
    for (size_t i = 0; i < s->columns.count; i++)
        sample_column_free(&s->columns.items[i]);
    free(s->columns.items);
    arena_free(&s->memory);
}

bool sample_number(const sample *s, span text, float *number) {
    char copy[LONGEST_NUMBER];
    if (text.size > sizeof copy)
        return false;
    memcpy(copy, text.data, text.size);
    token value = token_of((span){copy, text.size});
    decimal_marks marks = s->marks;
    error ignored;
    return decimal_marks_settle(&marks, copy, text.size, &ignored) &&
           value_as_number(&(column){.tokens = &value, .count = 1}, 0, number, &ignored);
}

float cell_number(const sample *s, const sample_cell *cell) {
    float number;
    return sample_number(s, cell_text(cell), &number) ? number : NAN;
}
