#include "ops/init/profile.h"

#include "model/features/values.h"
#include "ops/init/clues.h"
#include "ops/readers/csv/decimal_mark.h"
#include "ops/readers/text/list_cell.h"

#include <math.h>

enum { LONGEST_NUMBER = 64, CELLS_PER_SEPARATOR = 50 };

static bool read_number(const sample *s, span text, float *number) {
    char copy[LONGEST_NUMBER];
    if (text.size > sizeof copy)
        return false;
    memcpy(copy, text.data, text.size);
    token value = {copy, (uint32_t)text.size, false};
    decimal_marks marks = {0};
    error ignored;
    return (!s->allows_decimal_commas || decimal_marks_settle(&marks, copy, text.size, &ignored)) &&
           value_as_number(&(column){.tokens = &value, .count = 1}, 0, number, &ignored);
}

/* Spaces separate only integers, since names and phrases have them too. */
static bool is_split_by(const sample *s, span value, char separator) {
    float number;
    return memchr(value.data, separator, value.size) && !read_number(s, value, &number) &&
           !is_date(value) && (separator != ' ' || span_has_only(value, "0123456789 "));
}

static bool has_printed_lists(const sample_column *c) {
    size_t cells = 0;
    for (size_t i = 0; i < c->values.count; i++)
        cells += is_in_brackets(c->values.items[i]);
    return 2 * cells > c->values.count;
}

/* A list of small ids with commas has some cells that could be a number with grouped thousands. */
static const char *find_separator(const sample *s, const sample_column *c) {
    static const char *const separators[] = {"|", "^", ";", ",", " "};
    if (c->is_text && has_printed_lists(c))
        return PRINTED_LIST;
    const char *best = NULL;
    size_t most = c->values.count / CELLS_PER_SEPARATOR;
    for (size_t trial = 0; c->is_text && trial < COUNT_OF(separators); trial++) {
        size_t cells = 0;
        for (size_t i = 0; i < c->values.count; i++)
            cells += is_split_by(s, c->values.items[i], separators[trial][0]) &&
                     !is_formatted_number(c->values.items[i]);
        if (cells > most) {
            most = cells;
            best = separators[trial];
        }
    }
    return best;
}

static bool note_value(profile *p, const sample *s, span text, error *err) {
    token value = {text.data, (uint32_t)text.size, false};
    bool present;
    if (!array_reserve(&p->ids, p->ids.count + 1, err) ||
        !value_as_id(&verbatim_values, &(column){.tokens = &value, .count = 1}, 0,
                     &p->ids.items[p->ids.count++], &present, err))
        return false;
    p->count++;
    p->dates += is_date(text);
    float number;
    if (!read_number(s, text, &number)) {
        p->formatted += is_formatted_number(text);
        p->other = p->other.size > 0 ? p->other : text;
        return true;
    }
    p->numbers++;
    p->labels += is_label_value(text);
    p->booleans += span_is_any_case(text, "true") || span_is_any_case(text, "false");
    p->fractions += !isnan(number) && number != floorf(number);
    p->least = fminf(p->least, number);
    p->greatest = fmaxf(p->greatest, number);
    return true;
}

static bool note_pieces(profile *p, const sample *s, span cell, error *err) {
    if (!p->separator)
        return span_trim(cell).size == 0 || note_value(p, s, span_trim(cell), err);
    list_cell list = list_cell_of(cell, span_of(p->separator));
    for (span piece; (piece = list_cell_take(&list)).size > 0;)
        if (!note_value(p, s, piece, err))
            return false;
    return true;
}

static int compare_ids(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

bool profile_measure(profile *p, const sample *s, const sample_column *c, error *err) {
    *p = (profile){.separator = find_separator(s, c), .least = INFINITY, .greatest = -INFINITY};
    for (size_t i = 0; i < c->values.count; i++)
        if (!note_pieces(p, s, c->values.items[i], err))
            return false;
    if (p->count > 1)
        qsort(p->ids.items, p->count, sizeof *p->ids.items, compare_ids);
    p->ids.count = 0;
    for (size_t i = 0; i < p->count; i++)
        if (i == 0 || p->ids.items[i] != p->ids.items[i - 1])
            p->ids.items[p->ids.count++] = p->ids.items[i];
    return true;
}

double profile_overlap(const profile *a, const profile *b) {
    size_t shared = 0;
    for (size_t i = 0, j = 0; i < a->ids.count && j < b->ids.count;) {
        int order = compare_ids(&a->ids.items[i], &b->ids.items[j]);
        shared += order == 0;
        i += order <= 0;
        j += order >= 0;
    }
    return (double)shared / (double)size_max(a->ids.count + b->ids.count - shared, 1);
}
