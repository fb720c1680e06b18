#include "cli/readers/text/text_row.h"

#include <assert.h>

enum { SEARCH_WINDOW = 512 };

typedef struct {
    const char *at, *line_end, *end;
    bool is_last;
    span separator;
} cursor;

/* Searches a window at a time, or each line of a CR file would cost a search of all for an LF. */
static const char *find_line_end(const char *at, const char *end) {
    while (at < end) {
        size_t size = size_min((size_t)(end - at), SEARCH_WINDOW);
        const char *lf = memchr(at, '\n', size);
        const char *cr = memchr(at, '\r', lf ? (size_t)(lf - at) : size);
        if (cr || lf)
            return cr ? cr : lf;
        at += size;
    }
    return end;
}

static const char *after_line_end(const char *line_end, const char *end) {
    if (line_end == end)
        return end;
    return line_end + (line_end[0] == '\r' && line_end + 1 < end && line_end[1] == '\n' ? 2 : 1);
}

span take_line(span *text) {
    const char *start = text->data, *end = start + text->size;
    const char *line_end = find_line_end(start, end);
    text->data = after_line_end(line_end, end);
    text->size = (size_t)(end - text->data);
    return (span){start, (size_t)(line_end - start)};
}

static bool is_padding(const cursor *c, char character) {
    return (character == ' ' || character == '\t') && character != c->separator.data[0];
}

static const char *skip_padding(const cursor *c, const char *at) {
    while (at < c->end && is_padding(c, *at))
        at++;
    return at;
}

static inline const char *find_separator(span text, span separator) {
    return separator.size == 1 ? memchr(text.data, separator.data[0], text.size)
                               : memmem(text.data, text.size, separator.data, separator.size);
}

static inline span take_plain_cell(cursor *c) {
    const char *start = c->at;
    if (start >= c->line_end)
        return (span){start, 0};
    const char *stop = find_separator((span){start, (size_t)(c->line_end - start)}, c->separator);
    c->at = stop = stop ? stop : c->line_end;
    while (stop > start && is_padding(c, stop[-1]))
        stop--;
    return (span){start, (size_t)(stop - start)};
}

static const char *find_closing_quote(const char *at, const char *end, bool *escaped) {
    for (;; at += 2) {
        at = memchr(at, '"', (size_t)(end - at));
        if (!at || at + 1 == end || at[1] != '"')
            return at;
        *escaped = true;
    }
}

static scan_result refuse_open_quote(text_row *r, error *err) {
    r->has_open_quote = true;
    error_set(err, ERROR_INVALID,
              "a quote opens a cell here and is not closed at the cell's end (close it, and write "
              "a quote inside quotes as \"\")");
    return SCAN_FAILED;
}

static bool note_escaped(text_row *r, error *err) {
    if (!array_reserve(&r->escaped, r->escaped.count + 1, err))
        return false;
    r->escaped.items[r->escaped.count++] = (uint32_t)r->cells.count;
    return true;
}

static scan_result take_quoted_cell(text_row *r, cursor *c, span *cell, error *err) {
    assert(c->at < c->line_end && *c->at == '"');
    bool escaped = false;
    const char *start = c->at + 1, *closing = find_closing_quote(start, c->end, &escaped);
    const char *after = closing ? skip_padding(c, closing + 1) : c->end;
    if (after == c->end && !c->is_last && (size_t)(c->end - r->text.data) <= LONGEST_ROW)
        return SCAN_NEEDS_MORE;
    if (!closing)
        return refuse_open_quote(r, err);
    *cell = (span){start, (size_t)(closing - start)};
    if (after < c->end && *after != '\n' && *after != '\r' &&
        !span_starts_with((span){after, (size_t)(c->end - after)}, c->separator)) {
        /* As in `"Heroes" live`: the quotes are text, unless that would move the cell's end. */
        if (closing > c->line_end || find_separator(*cell, c->separator))
            return refuse_open_quote(r, err);
        *cell = take_plain_cell(c);
        return SCAN_DONE;
    }
    for (; c->line_end < closing; r->inner_breaks++)
        c->line_end = find_line_end(after_line_end(c->line_end, c->end), c->end);
    c->at = after;
    return !escaped || note_escaped(r, err) ? SCAN_DONE : SCAN_FAILED;
}

static bool make_room_for_cell(text_row *r, error *err) {
    if (r->cells.count == MOST_CELLS)
        return fail(err, ERROR_INVALID,
                    "the row has more than %d cells (check the file's line breaks)", MOST_CELLS);
    return r->cells.count < r->cells.capacity || array_reserve(&r->cells, r->cells.count + 1, err);
}

static scan_result take_cells(text_row *r, cursor *c, error *err) {
    for (;; c->at += c->separator.size) {
        if (!make_room_for_cell(r, err))
            return SCAN_FAILED;
        span *cell = &r->cells.items[r->cells.count];
        c->at = skip_padding(c, c->at);
        if (c->at < c->line_end && *c->at == '"') {
            scan_result result = take_quoted_cell(r, c, cell, err);
            if (result != SCAN_DONE)
                return result;
        } else {
            *cell = take_plain_cell(c);
        }
        r->cells.count++;
        if (c->at == c->line_end)
            return SCAN_DONE;
    }
}

scan_result text_row_scan(text_row *r, span text, bool is_last, cell_separator separator,
                          error *err) {
    assert(separator.text[0] != 0);
    /* Any row may start with a byte order mark, since files get concatenated. */
    cursor c = {.at = without_byte_order_mark(text).data,
                .end = text.data + text.size,
                .is_last = is_last,
                .separator = span_of(separator.text)};
    c.line_end = find_line_end(c.at, c.end);
    r->text.data = text.data;
    r->has_open_quote = false;
    r->cells.count = r->escaped.count = r->inner_breaks = 0;
    scan_result result = take_cells(r, &c, err);
    if (result != SCAN_DONE)
        return result;
    if (c.line_end - text.data > LONGEST_ROW) {
        r->inner_breaks = 0;
        error_set(err, ERROR_INVALID,
                  "the row is longer than %d MiB (check the file's line breaks and quotes)",
                  LONGEST_ROW >> 20);
        return SCAN_FAILED;
    }
    /* The last byte may be the first half of a CRLF. */
    if (!is_last && c.end - c.line_end < 2)
        return SCAN_NEEDS_MORE;
    r->text.size = (size_t)(after_line_end(c.line_end, c.end) - text.data);
    return SCAN_DONE;
}

void text_row_unescape(text_row *r) {
    for (size_t i = 0; i < r->escaped.count; i++) {
        span *cell = &r->cells.items[r->escaped.items[i]];
        char *text = (char *)cell->data;
        size_t size = 0;
        for (size_t from = 0; from < cell->size; from += text[from] == '"' ? 2 : 1)
            text[size++] = text[from];
        cell->size = size;
    }
    r->escaped.count = 0;
}

size_t text_row_filled_width(const text_row *r) {
    size_t width = r->cells.count;
    while (width > 0 && r->cells.items[width - 1].size == 0)
        width--;
    return width;
}

size_t text_row_filled_cells(const text_row *r) {
    size_t filled = 0;
    for (size_t i = 0; i < r->cells.count; i++)
        filled += r->cells.items[i].size > 0;
    return filled;
}

static size_t count_pieces(span line, span separator) {
    size_t pieces = 1;
    for (size_t i = 0; i < line.size; i++)
        pieces += span_starts_with(span_after(line, i), separator);
    return pieces;
}

bool text_row_hides_rows(const text_row *r, cell_separator separator) {
    /* With two columns, honest text that has one separator a line is too likely. */
    if (r->inner_breaks == 0 || r->cells.count < 3)
        return false;
    for (span rest = r->text; rest.size > 0;) {
        span line = take_line(&rest);
        if (line.size > 0 && count_pieces(line, span_of(separator.text)) != r->cells.count)
            return false;
    }
    return true;
}

void text_row_free(text_row *r) {
    free(r->cells.items);
    free(r->escaped.items);
}
