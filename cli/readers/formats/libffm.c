/* libffm's text. Field 3 is the column f3, or the fourth of data.columns beside the label. An id
 * feature of that name gets the field's indexes, weighed by their values, and a number gets its
 * value. The column value_f3 is the sum of its values. */
#include "base/span.h"
#include "cli/readers/formats/formats.h"
#include "cli/readers/text/text_row.h"
#include "cli/readers/text/words.h"

#include <stdint.h>

typedef struct {
    uint32_t field;
    span index; /* without leading zeros */
    span value_text;
    double value;
} libffm_entry;

enum { LINES_JUDGED = 16, LONGEST_FIELD = 9 };

/* Removes the line's first word if that is a label. Rows to be scored may have none. */
static span libffm_take_label(span *line) {
    span rest = *line, word = take_word(&rest);
    if (memchr(word.data, ':', word.size))
        return (span){word.data, 0};
    *line = rest;
    return word;
}

static bool libffm_parse_entry(span word, libffm_entry *entry) {
    span digits = without_leading_zeros(take_before(&word, ':'));
    entry->index = without_leading_zeros(take_before(&word, ':'));
    entry->value_text = word;
    if (!span_is_digits(digits) || digits.size > LONGEST_FIELD || !span_is_digits(entry->index))
        return false;
    entry->field = 0;
    for (size_t i = 0; i < digits.size; i++)
        entry->field = entry->field * 10 + (uint32_t)(digits.data[i] - '0');
    return parse_decimal(word, &entry->value);
}

/* Whether most of the first lines are libffm's. */
static bool libffm_recognises(span start) {
    int lead = 0;
    for (int i = 0; i < LINES_JUDGED && start.size > 0; i++) {
        span line = take_line(&start);
        bool has_label = span_has_only(libffm_take_label(&line), "0123456789.+-");
        span word = take_word(&line);
        libffm_entry entry;
        if (!has_label || word.size > 0)
            lead += has_label && libffm_parse_entry(word, &entry) ? 2 : -1;
    }
    return lead > 0;
}

static const char value_prefix[] = "value_";

typedef struct {
    data_file *file;
    const wanted_columns *wanted;
    ARRAY(const char *) field_names; /* from data.columns */
    ARRAY(libffm_entry) entries;
} libffm;

static const wanted_column *wanted_as(const libffm *f, span name) {
    return f->wanted ? wanted_find(f->wanted, name) : NULL;
}

static bool read_entries(libffm *f, span line, error *err) {
    f->entries.count = 0;
    for (span word; (word = take_word(&line)).size > 0;) {
        if (!array_reserve(&f->entries, f->entries.count + 1, err))
            return false;
        libffm_entry *entry = &f->entries.items[f->entries.count++];
        if (!libffm_parse_entry(word, entry))
            return fail(err, ERROR_INVALID, "\"%s\" is not FIELD:INDEX:VALUE",
                        span_printable(word).text);
        if (f->field_names.count > 0 && entry->field >= f->field_names.count)
            return fail(err, ERROR_INVALID,
                        "there is a field %u, but data.columns names only fields 0 to %zu",
                        entry->field, f->field_names.count - 1);
    }
    return true;
}

/* By field, and then as they stand in the line. */
static int compare_entries(const void *left, const void *right) {
    const libffm_entry *a = left, *b = right;
    if (a->field != b->field)
        return a->field < b->field ? -1 : 1;
    return a->index.data < b->index.data ? -1 : 1;
}

/* Under the first value rules, values do not weigh ids. A feature with `weights` takes its weights
 * from that column. */
static bool weighs_ids(const libffm *f, const wanted_column *use) {
    return !f->wanted || (f->wanted->settings->data.value_rules != FIRST_VALUE_RULES && use &&
                          use->ids_of && !use->ids_of->weights);
}

static bool add_field(libffm *f, named_row *row, const libffm_entry *entries, size_t count,
                      error *err) {
    const char *text = f->field_names.count > 0
                           ? arena_format(&row->memory, err, "%s%s", value_prefix,
                                          f->field_names.items[entries->field])
                           : arena_format(&row->memory, err, "%sf%u", value_prefix, entries->field);
    if (!text)
        return false;
    span value_name = span_of(text), name = span_after(value_name, strlen(value_prefix));
    const wanted_column *use = wanted_as(f, name);
    if (!named_row_add_cell(row, (named_cell){.name = name, .shape = CELL_VALUE}, err))
        return false;
    double sum = 0;
    for (const libffm_entry *e = entries; e < entries + count; e++) {
        double weight = weighs_ids(f, use) ? e->value : e->value != 0;
        sum += e->value;
        if (!(use && use->is_numeric ? named_row_add_text(row, e->value_text, err)
                                     : named_row_add_id(row, e->index, weight, err)))
            return false;
    }
    return (f->wanted && !wanted_as(f, value_name)) ||
           (named_row_add_cell(row, (named_cell){.name = value_name, .shape = CELL_VALUE}, err) &&
            named_row_add_real(row, sum, false, err));
}

static bool read_line(libffm *f, span line, named_row *row, error *err) {
    span label = libffm_take_label(&line);
    named_cell cell = {.name = span_of("label"), .shape = CELL_VALUE, .role = CELL_IS_LABEL};
    if ((label.size > 0 && !named_row_add_single(row, cell, label, err)) ||
        !read_entries(f, line, err))
        return false;
    const libffm_entry *entries = f->entries.items;
    if (f->entries.count > 1)
        qsort(f->entries.items, f->entries.count, sizeof *entries, compare_entries);
    for (size_t first = 0, end = 0; first < f->entries.count; first = end) {
        while (end < f->entries.count && entries[end].field == entries[first].field)
            end++;
        if (!add_field(f, row, entries + first, end - first, err))
            return false;
    }
    return true;
}

static row_outcome next(void *state, named_row *row, error *err) {
    libffm *f = state;
    span line;
    row_outcome outcome = data_file_next_line(f->file, row, &line, err);
    return outcome != ROW_READ || read_line(f, line, row, err) ? outcome : row_outcome_of(err);
}

static bool names_a_field(const libffm *f, span name) {
    for (size_t i = 0; i < f->field_names.count; i++)
        if (span_is_any_case(name, f->field_names.items[i]))
            return true;
    return f->field_names.count == 0 && is_numbered_name(name);
}

static bool check_names(libffm *f, error *err) {
    const data_settings *data = &f->wanted->settings->data;
    if (!array_reserve(&f->field_names, data->columns.count, err))
        return false;
    for (size_t i = 0; i < data->columns.count; i++)
        if (!span_is_any_case(span_of(data->columns.items[i]), data->label))
            f->field_names.items[f->field_names.count++] = data->columns.items[i];
    for (size_t i = 0; i < f->wanted->count; i++) {
        const wanted_column *c = &f->wanted->items[i];
        span prefix = span_of(value_prefix);
        bool is_value =
            span_starts_with(c->name, prefix) && names_a_field(f, span_after(c->name, prefix.size));
        if (c != wanted_label(f->wanted) && !c->is_in_path && !is_value &&
            !names_a_field(f, c->name))
            return fail_absent(
                err, c,
                "%s: libffm has no column \"%s\" (its fields are f0, f1 and so on, unless "
                "data.columns names them)",
                f->file->name, c->name.data);
    }
    return true;
}

static void close_file(void *state) {
    libffm *f = state;
    free(f->field_names.items);
    free(f->entries.items);
    free(f);
}

static void *open_file(data_file *file, const wanted_columns *wanted, error *err) {
    libffm *f = memory_zeroed(1, sizeof *f, err);
    if (!f)
        return NULL;
    *f = (libffm){.file = file, .wanted = wanted};
    if (!wanted || check_names(f, err))
        return f;
    close_file(f);
    return NULL;
}

const row_format libffm_format = {"libffm", true, libffm_recognises, open_file, next, close_file};
