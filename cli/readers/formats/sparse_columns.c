#include "cli/readers/formats/sparse_columns.h"

#include "cli/readers/text/words.h"

#include <assert.h>
#include <math.h>

typedef struct singled_state {
    singled_entry is;
    /* Of the line at hand. */
    bool is_namespace; /* the line has a namespace of the column's name, which wins */
    const sparse_namespace *found_in;
    sparse_entry found;
} singled_state;

bool sparse_columns_single_out(sparse_columns *s, singled_entry entry, error *err) {
    if (!array_reserve(&s->singled, s->singled.count + 1, err))
        return false;
    s->singled.items[s->singled.count++] = (singled_state){.is = entry};
    s->is_sorted = false;
    return true;
}

void sparse_columns_free(sparse_columns *s) {
    free(s->singled.items);
}

static int compare_singled(const void *left, const void *right) {
    const singled_entry *a = &((const singled_state *)left)->is;
    const singled_entry *b = &((const singled_state *)right)->is;
    int order = span_order(a->name, b->name);
    return order ? order : span_order(b->namespace_name, a->namespace_name);
}

/* The place of the first singled entry of this name. Others of the name follow it, and the one for
 * any namespace comes last. */
static size_t first_named(const sparse_columns *s, span name) {
    assert(s->is_sorted);
    size_t low = 0;
    for (size_t high = s->singled.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (span_order(s->singled.items[middle].is.name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static singled_state *find_singled(const sparse_columns *s, span namespace_name, span name) {
    for (size_t at = first_named(s, name); at < s->singled.count; at++) {
        singled_state *one = &s->singled.items[at];
        if (!span_equal(one->is.name, name))
            break;
        if (one->is.namespace_name.size == 0 || span_equal(one->is.namespace_name, namespace_name))
            return one;
    }
    return NULL;
}

static const wanted_column *use_of(const sparse_columns *s, const sparse_namespace *n) {
    return s->wanted ? wanted_find(s->wanted, n->name) : NULL;
}

static void start_line(sparse_columns *s, const sparse_line *line) {
    if (!s->is_sorted && s->singled.count > 1)
        qsort(s->singled.items, s->singled.count, sizeof *s->singled.items, compare_singled);
    s->is_sorted = true;
    for (size_t i = 0; i < s->singled.count; i++)
        s->singled.items[i] = (singled_state){.is = s->singled.items[i].is};
    for (size_t i = 0; i < line->namespaces.count; i++) {
        const wanted_column *use = use_of(s, &line->namespaces.items[i]);
        singled_state *one = use ? find_singled(s, span_of(""), use->name) : NULL;
        if (one && span_equal(one->is.column, use->name))
            one->is_namespace = true;
    }
}

/* An entry that comes twice in a namespace counts as its sum, as in the formats' own programs. */
static bool note_found(singled_state *one, const sparse_namespace *n, const sparse_entry *entry,
                       error *err) {
    if (!one->found_in) {
        one->found_in = n;
        one->found = *entry;
        return true;
    }
    printable name = span_printable(entry->name), other = span_printable(one->found_in->name);
    if (!span_equal(one->found_in->name, n->name))
        return fail(err, ERROR_INVALID,
                    "the namespaces %s and %s both have \"%s\" (name the feature %s^%s)",
                    other.text, span_printable(n->name).text, name.text, other.text, name.text);
    one->found.value += entry->value;
    one->found.is_scaled = true;
    return !(entry->is_word || one->found.is_word) ||
           fail(err, ERROR_INVALID, "the line has \"%s\" twice (remove one of them)", name.text);
}

static bool add_value(named_row *row, const sparse_entry *entry, error *err) {
    if (isnan(entry->value))
        return true;
    return entry->text.data && !entry->is_scaled
               ? named_row_add_text(row, entry->text, err)
               : named_row_add_real(row, entry->value, false, err);
}

/* A namespace that is a number holds it as an entry's value, or else as its name. */
static bool add_entry(named_row *row, const wanted_column *use, const sparse_entry *entry,
                      error *err) {
    if (use && use->is_numeric)
        return entry->text.data ? add_value(row, entry, err)
                                : named_row_add_text(row, entry->name, err);
    return named_row_add_id(row, entry->id, entry->value, err);
}

static bool add_entries(sparse_columns *s, const sparse_line *line, const sparse_namespace *n,
                        named_row *row, error *err) {
    const wanted_column *use = use_of(s, n);
    for (size_t i = n->first; i < n->end; i++) {
        const sparse_entry *entry = &line->entries.items[i];
        singled_state *one = find_singled(s, n->name, entry->name);
        bool is_singled = one && !one->is_namespace && (entry->text.data || !one->is.needs_value);
        if (is_singled ? !note_found(one, n, entry, err)
                       : (use || !s->wanted) && !add_entry(row, use, entry, err))
            return false;
    }
    return true;
}

/* By name, and then as they stand in the line. */
static int compare_namespaces(const void *left, const void *right) {
    const sparse_namespace *a = left, *b = right;
    int order = span_order(a->name, b->name);
    return order ? order : (a->first > b->first) - (a->first < b->first);
}

static bool add_namespaces(sparse_columns *s, sparse_line *line, named_row *row, error *err) {
    sparse_namespace *all = line->namespaces.items;
    if (line->namespaces.count > 1)
        qsort(all, line->namespaces.count, sizeof *all, compare_namespaces);
    for (size_t i = 0; i < line->namespaces.count;) {
        named_cell cell = {.name = all[i].name, .shape = CELL_VALUE};
        if (!named_row_add_cell(row, cell, err))
            return false;
        for (; i < line->namespaces.count && span_equal(all[i].name, cell.name); i++)
            if (!add_entries(s, line, &all[i], row, err))
                return false;
        if (!s->wanted && row->cells.items[row->cells.count - 1].count == 0)
            row->cells.count--;
    }
    return true;
}

static bool add_singled(const sparse_columns *s, const singled_state *one, named_row *row,
                        error *err) {
    named_cell cell = {.name = one->is.column,
                       .shape = CELL_VALUE,
                       .is_implied = !one->found_in,
                       .is_number = !s->wanted};
    if (one->found_in)
        return named_row_add_cell(row, cell, err) && add_value(row, &one->found, err);
    return one->is_namespace || !one->is.is_zero_if_absent ||
           named_row_add_single(row, cell, span_of("0"), err);
}

static bool add_outcome(named_row *row, const char *name, cell_role role, span text, error *err) {
    named_cell cell = {.name = span_of(name), .shape = CELL_VALUE, .role = role};
    return text.size == 0 || named_row_add_single(row, cell, text, err);
}

bool sparse_columns_fill(sparse_columns *s, sparse_line *line, named_row *row, error *err) {
    start_line(s, line);
    if (!add_outcome(row, "label", CELL_IS_LABEL, line->label, err) ||
        !add_outcome(row, "weight", CELL_IS_WEIGHT, line->weight, err) ||
        !add_namespaces(s, line, row, err))
        return false;
    for (size_t i = 0; i < s->singled.count; i++)
        if (!add_singled(s, &s->singled.items[i], row, err))
            return false;
    return true;
}

bool sparse_label_check(const wanted_columns *wanted, span label, error *err) {
    double value;
    if (wanted && (!wanted->labelled || wanted->settings->data.count))
        return true;
    bool is_other =
        parse_decimal(label, &value) ? value != 0 && fabs(value) != 1 : has_byte(label, ',');
    return !is_other ||
           fail(err, ERROR_INVALID,
                "\"%s\" is a multiclass, multilabel or regression label (write 1 for a click and 0 "
                "or -1 for none, or set data.count if it counts clicks)",
                span_printable(label).text);
}
