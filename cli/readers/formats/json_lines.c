/* JSON Lines: an object a line, either flat or a feedback event with "features". */
#include "base/time_text.h"
#include "cli/readers/formats/formats.h"
#include "model/features/json_values.h"

enum { DEEPEST_NESTING = 64, LINES_JUDGED = 16 };

typedef struct {
    json_scanner in;
    named_row *row;
    unsigned depth; /* within a value that is being passed over */
    bool is_event;  /* it has "features" */
    bool in_features;
    size_t first_feature, feature_end; /* the cells from "features" */
} parser;

static bool pass_value(void *context, error *err);

static bool pass_member(void *context, error *err) {
    span key;
    return json_scan_key(&((parser *)context)->in, &key, err) && pass_value(context, err);
}

static bool pass_value(void *context, error *err) {
    parser *p = context;
    bool is_object = json_scan_take(&p->in, '{');
    json_scalar scalar;
    if (!is_object && !json_scan_take(&p->in, '['))
        return json_scan_scalar(&p->in, &scalar, err);
    if (++p->depth > DEEPEST_NESTING)
        return fail(err, ERROR_INVALID, "values are nested more than %d deep", DEEPEST_NESTING);
    bool ok = is_object ? json_scan_items(&p->in, '}', pass_member, p, err)
                        : json_scan_items(&p->in, ']', pass_value, p, err);
    p->depth--;
    return ok;
}

static bool read_value(void *context, error *err) {
    parser *p = context;
    named_cell *cell = &p->row->cells.items[p->row->cells.count - 1];
    int next = json_scan_peek(&p->in);
    if (next == '{' || next == '[') {
        cell->fault = "a list of lists or of objects is not a value (flatten it)";
        return pass_value(p, err);
    }
    /* Under the first value rules, a daemon does not split the strings of an event. */
    if (next == '"' && cell->shape == CELL_VALUE && !p->in_features)
        cell->shape = CELL_TEXT;
    json_scalar scalar;
    return json_scan_scalar(&p->in, &scalar, err) && named_row_add_value(p->row, scalar.value, err);
}

/* An object with anything but weights is a fault only if its column is wanted. */
static bool read_weighted_id(void *context, error *err) {
    parser *p = context;
    named_cell *cell = &p->row->cells.items[p->row->cells.count - 1];
    size_t start = p->in.at;
    token id;
    float weight;
    if (!cell->fault && json_scan_weighted_id(&p->in, &id, &weight, err))
        return named_row_add_weighted(p->row, id, weight, err);
    cell->fault = "an object is a value only with a number for each id (flatten it)";
    p->in.at = start;
    return pass_member(p, err);
}

static bool read_member(void *context, error *err) {
    parser *p = context;
    named_cell cell = {0};
    if (!json_scan_key(&p->in, &cell.name, err))
        return false;
    if (!p->is_event && span_is(cell.name, "features") && json_scan_take(&p->in, '{')) {
        p->is_event = p->in_features = true;
        p->first_feature = p->row->cells.count;
        bool ok = json_scan_items(&p->in, '}', read_member, p, err);
        p->feature_end = p->row->cells.count;
        p->in_features = false;
        return ok;
    }
    if (json_scan_take(&p->in, '{')) {
        cell.shape = CELL_WEIGHTED;
        return named_row_add_cell(p->row, cell, err) &&
               json_scan_items(&p->in, '}', read_weighted_id, p, err);
    }
    cell.shape = json_scan_take(&p->in, '[') ? CELL_LIST : CELL_VALUE;
    return named_row_add_cell(p->row, cell, err) &&
           (cell.shape == CELL_LIST ? json_scan_items(&p->in, ']', read_value, p, err)
                                    : read_value(p, err));
}

static span only_value(const named_row *row, const named_cell *cell) {
    return cell->count == 1 ? token_text(row->values.items[cell->first]) : span_of("");
}

/* `cell` may be NULL. */
static bool read_time(named_row *row, named_cell *cell, uint64_t *time, error *err) {
    if (!cell)
        return true;
    span name = cell->name;
    const char *copy = arena_copy(&row->memory, only_value(row, cell), err);
    cell->name.size = 0;
    if (!copy || time_parse(copy, 0, time, err))
        return copy != NULL;
    err->kind = ERROR_INVALID;
    return fail_at(err, "%s", span_printable(name).text);
}

/* `cell` may be NULL. */
static bool read_journal_place(named_row *row, named_cell *cell, error *err) {
    enum { ID_DIGITS = 16 };
    if (!cell)
        return true;
    span text = only_value(row, cell);
    cell->name.size = 0;
    if (text.size <= ID_DIGITS + 1 || text.data[ID_DIGITS] != ':' ||
        !span_has_only((span){text.data, ID_DIGITS}, "0123456789abcdef") ||
        !span_is_digits(span_after(text, ID_DIGITS + 1)))
        return fail(err, ERROR_INVALID, "journal_place: \"%s\" is not as `clickd export` writes it",
                    span_printable(text).text);
    const char *copy = arena_copy(&row->memory, text, err);
    if (!copy)
        return false;
    row->exported.journal = strtoull(copy, NULL, 16);
    row->exported.place = strtoull(copy + ID_DIGITS + 1, NULL, 10);
    return true;
}

/* What an exported line says of itself is no column, so those cells lose their names. */
static bool read_event_keys(const parser *p, error *err) {
    named_row *row = p->row;
    named_cell *time = NULL, *until = NULL, *place = NULL;
    row->is_event = true;
    for (size_t i = 0; i < row->cells.count; i++) {
        named_cell *cell = &row->cells.items[i];
        if (i >= p->first_feature && i < p->feature_end)
            continue;
        if (span_is(cell->name, "label")) {
            cell->role = CELL_IS_LABEL;
        } else if (span_is(cell->name, "weight")) {
            cell->role = CELL_IS_WEIGHT;
        } else if (span_is(cell->name, "weight_is_final")) {
            row->weight_is_final = span_is(only_value(row, cell), "true");
            cell->name.size = 0;
        } else if (span_is(cell->name, "until")) {
            until = cell;
        } else if (span_is(cell->name, "time")) {
            time = cell;
        } else if (span_is(cell->name, "journal_place")) {
            place = cell;
        }
    }
    return !row->weight_is_final || (read_time(row, time, &row->exported.earliest, err) &&
                                     read_time(row, until, &row->exported.until, err) &&
                                     read_journal_place(row, place, err));
}

static bool read_object(parser *p, error *err) {
    if (!json_scan_take(&p->in, '{'))
        return json_scan_refuse(&p->in, "a JSON object", err);
    if (!json_scan_items(&p->in, '}', read_member, p, err) ||
        (p->is_event && !read_event_keys(p, err)))
        return false;
    return json_scan_peek(&p->in) == JSON_SCAN_END ||
           json_scan_refuse(&p->in, "a line break after the object", err);
}

static row_outcome next(void *file, named_row *row, error *err) {
    parser p = {.in.memory = &row->memory, .row = row};
    row_outcome outcome = data_file_next_line(file, row, &p.in.text, err);
    if (outcome != ROW_READ || read_object(&p, err))
        return outcome;
    error_add_place(err, "byte %zu", p.in.at + 1);
    return row_outcome_of(err);
}

static bool starts_object(json_scanner *in) {
    return json_scan_take(in, '{') && (json_scan_take(in, '"') || json_scan_take(in, '}'));
}

/* Also takes an array of objects, and objects under a line that is none, so that the error can say
 * what is wrong with them. */
static bool recognises(span start) {
    json_scanner in = {.text = start};
    json_scan_take(&in, '[');
    if (starts_object(&in))
        return true;
    int lead = 0;
    for (int i = 0; i < LINES_JUDGED && start.size > 0; i++) {
        span line = span_trim(take_line(&start));
        if (line.size > 0)
            lead += starts_object(&(json_scanner){.text = line}) && line.data[line.size - 1] == '}'
                        ? 1
                        : -1;
    }
    return lead > 0;
}

static void *open_file(data_file *file, const wanted_columns *wanted, error *err) {
    (void)wanted;
    json_scanner in = {.text = without_byte_order_mark(file->preview)};
    bool is_array = json_scan_take(&in, '[');
    span rest = span_after(in.text, in.at);
    if (!is_array && !span_is(span_trim(take_line(&rest)), "{"))
        return file;
    error_set(err, ERROR_INVALID,
              "%s: this is JSON, but not one object a line (convert it with: jq -c '%s')",
              file->name, is_array ? ".[]" : ".");
    return NULL;
}

static void close_file(void *file) {
    (void)file;
}

const row_format json_lines_format = {"JSON Lines", false, recognises, open_file, next, close_file};
