/* Criteo's logs, which come without a header: a label, 13 integers and 26 hexadecimal ids. */
#include "cli/init/steps.h"

enum { CRITEO_NUMBERS = 13, CRITEO_IDS = 26, CRITEO_COLUMNS = 1 + CRITEO_NUMBERS + CRITEO_IDS };

/* Only most need fit, so that a damaged cell does not hide what the file is. */
static bool has_criteo_values(const guess *g) {
    size_t all = 0, fitting = 0;
    for (size_t i = 1; i < CRITEO_COLUMNS; i++) {
        const sample_column *c = g->columns[i].column;
        all += filled_rows(c);
        for (const sample_cell *cell = c->cells.items + 1; cell < cells_end(c); cell++) {
            span value = cell_text(cell);
            bool fits = i > CRITEO_NUMBERS
                            ? value.size == 8 && span_has_only(value, "0123456789abcdef")
                            : span_has_only(value, "-.0123456789");
            fitting += fits ? cell->rows : 0;
        }
    }
    return 10 * fitting >= 9 * all;
}

static bool name_criteo_columns(guess *g, error *err) {
    size_t width = columns_in_files(g);
    bool ends_in_separator =
        width == CRITEO_COLUMNS + 1 && filled_rows(g->columns[CRITEO_COLUMNS].column) == 0;
    if (!g->sample->lacks_header || width != CRITEO_COLUMNS + (size_t)ends_in_separator ||
        !holds_labels(g, g->columns, 0.5) || !has_criteo_values(g))
        return true;
    if (ends_in_separator) {
        column_guess *empty = &g->columns[CRITEO_COLUMNS];
        profile_free(&empty->values);
        memmove(empty, empty + 1, (--g->count - CRITEO_COLUMNS) * sizeof *empty);
    }
    for (size_t i = 0; i < CRITEO_COLUMNS; i++) {
        bool is_id = i > CRITEO_NUMBERS;
        const char *name = i == 0 ? "label"
                                  : arena_format(&g->memory, err, "%c%zu", is_id ? 'C' : 'I',
                                                 is_id ? i - CRITEO_NUMBERS : i);
        if (!name)
            return false;
        g->columns[i].name = span_of(name);
    }
    return true;
}

bool is_criteo_name(span name) {
    if (name.size < 2 || name.size > 3 || !span_is_digits(span_after(name, 1)))
        return false;
    long number = strtol(name.data + 1, NULL, 10);
    return name.data[1] != '0' &&
           (name.data[0] == 'I' ? number <= CRITEO_NUMBERS
                                : name.data[0] == 'C' && number <= CRITEO_IDS);
}

bool recognise_criteo(guess *g, error *err) {
    if (!name_criteo_columns(g, err))
        return false;
    size_t named = 0;
    for (size_t i = 0; i < g->count; i++)
        named += is_criteo_name(g->columns[i].name);
    g->is_criteo = named == CRITEO_NUMBERS + CRITEO_IDS;
    return true;
}
