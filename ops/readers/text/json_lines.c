/* JSON Lines: an object a line, either flat or a feedback event with "features". */
#include "model/features/json_scanner.h"
#include "ops/readers/formats.h"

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
        cell->fault = "an object or a list of lists is not a value (flatten it)";
        return pass_value(p, err);
    }
    /* A daemon does not split the strings of an event. */
    if (next == '"' && cell->shape == CELL_VALUE && !p->in_features)
        cell->shape = CELL_TEXT;
    json_scalar scalar;
    return json_scan_scalar(&p->in, &scalar, err) && named_row_add_value(p->row, scalar.value, err);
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
    cell.shape = json_scan_take(&p->in, '[') ? CELL_LIST : CELL_VALUE;
    return named_row_add_cell(p->row, cell, err) &&
           (cell.shape == CELL_LIST ? json_scan_items(&p->in, ']', read_value, p, err)
                                    : read_value(p, err));
}

static void mark_outcomes(const parser *p) {
    for (size_t i = 0; i < p->row->cells.count; i++) {
        named_cell *cell = &p->row->cells.items[i];
        if (i >= p->first_feature && i < p->feature_end)
            continue;
        if (span_is(cell->name, "label"))
            cell->role = CELL_IS_LABEL;
        else if (span_is(cell->name, "weight"))
            cell->role = CELL_IS_WEIGHT;
    }
}

static bool read_object(parser *p, error *err) {
    if (!json_scan_take(&p->in, '{'))
        return json_scan_refuse(&p->in, "a JSON object", err);
    if (!json_scan_items(&p->in, '}', read_member, p, err))
        return false;
    if (p->is_event)
        mark_outcomes(p);
    return json_scan_peek(&p->in) == JSON_SCAN_END ||
           json_scan_refuse(&p->in, "a line break after the object", err);
}

static row_outcome next(void *file, named_row *row, error *err) {
    parser p = {.in.memory = &row->memory, .row = row};
    row_outcome outcome = data_file_next_line(file, row, &p.in.text, err);
    if (outcome != ROW_READ || read_object(&p, err))
        return outcome;
    error_add_place(err, "byte %zu", p.in.at + 1);
    return err->kind == ERROR_INVALID ? ROW_BAD : ROW_FAILED;
}

static bool starts_object(json_scanner *in) {
    return json_scan_take(in, '{') && (json_scan_take(in, '"') || json_scan_take(in, '}'));
}

/* Also an array of objects, and objects under a line that is none, to say what is wrong there. */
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
