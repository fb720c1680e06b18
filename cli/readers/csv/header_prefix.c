#include "cli/readers/csv/header_prefix.h"

#include <ctype.h>

span header_first_name(const text_row *row, const wanted_columns *wanted) {
    const span *cells = row->cells.items, prefix = span_of("# ");
    if (!span_starts_with(cells[0], prefix))
        return cells[0];
    span name = span_trim(span_after(cells[0], prefix.size));
    /* In "# of views", or beside a column of the shorter name, the sign means "number". Before a
     * number, it makes a comment of a row. */
    bool stays = name.size == 0 || span_starts_with(name, span_of("of ")) ||
                 find_name(cells, row->cells.count, name) < row->cells.count ||
                 isdigit((unsigned char)name.data[0]) || (wanted && wanted_find(wanted, cells[0]));
    return stays ? cells[0] : name;
}

void header_drop_prefix(text_row *row, cell_separator separator, const wanted_columns *wanted) {
    span *cells = row->cells.items;
    if (row->cells.count > 1 && separator_is(separator, ' ') && span_is(cells[0], "#") &&
        !span_is_digits(cells[1]))
        memmove(cells, cells + 1, --row->cells.count * sizeof *cells);
    else if (row->cells.count > 0)
        cells[0] = header_first_name(row, wanted);
}
