/* One row of delimited text: a line, or several if a quoted cell holds line breaks. */
#pragma once

#include "base/memory.h"
#include "base/span.h"

#include <stdint.h>

enum { LONGEST_ROW = 4 << 20, MOST_CELLS = 100000 };

/* One character, as UTF-8 with a terminator. */
typedef struct {
    char text[8];
} cell_separator;

static inline bool separator_is(cell_separator s, char character) {
    return s.text[0] == character;
}

/* All zeros is ready for use, and one row serves for any number of scans. */
typedef struct {
    span text;               /* with its final line break */
    ARRAY(span) cells;       /* without their quotes, or else without the spaces around them */
    ARRAY(uint32_t) escaped; /* the cells that still hold doubled quotes */
    bool has_open_quote;     /* a quote that is not closed made the scan fail */
    uint32_t inner_breaks;   /* after a failure, how many lines into the row the fault lies */
} text_row;

typedef enum { SCAN_DONE, SCAN_NEEDS_MORE, SCAN_FAILED } scan_result;

/* Finds the cells of the row that starts `text`, and borrows them from it. `is_last` says that
 * no more text follows. */
scan_result text_row_scan(text_row *r, span text, bool is_last, cell_separator separator,
                          error *err);

/* Undoes doubled quotes in place, so the text must be writable and is not to be scanned again. */
void text_row_unescape(text_row *r);

/* The number of cells without the empty ones at the end. */
size_t text_row_filled_width(const text_row *r);

/* The number of cells that are not empty. */
size_t text_row_filled_cells(const text_row *r);

/* Whether the row spans several lines, each of which would be as wide as the whole row if its
 * quotes were plain text. */
bool text_row_hides_rows(const text_row *r, cell_separator separator);

void text_row_free(text_row *r);

/* Removes the first line from `text`, and returns it without its LF, CRLF or CR. */
span take_line(span *text);
