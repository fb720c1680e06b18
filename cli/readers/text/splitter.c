#include "cli/readers/text/splitter.h"

#include <assert.h>
#include <inttypes.h>

typedef ARRAY(char) text_buffer;

struct splitter {
    text_source *source;
    const char *name;
    text_buffer buffer;
    span unread; /* the end of the buffer's text */
    uint64_t line;
    bool ended;
    bool lent;             /* cells that were handed out point into the buffer */
    ARRAY(char *) retired; /* earlier buffers that were lent */
    size_t retired_bytes;
};

/* Moves the unread text to the start of a new buffer. Leaving as much room again keeps the scans of
 * a long row linear in all. */
static bool renew_buffer(splitter *s, error *err) {
    text_buffer fresh = {.count = s->unread.size};
    if (!array_reserve(&s->retired, s->retired.count + 1, err) ||
        !array_reserve(&fresh, size_max(SPLITTER_BUFFER_SIZE, 2 * s->unread.size), err))
        return false;
    if (s->unread.size > 0)
        memcpy(fresh.items, s->unread.data, s->unread.size);
    if (s->lent) {
        s->retired.items[s->retired.count++] = s->buffer.items;
        s->retired_bytes += s->buffer.capacity;
    } else {
        free(s->buffer.items);
    }
    s->buffer = fresh;
    s->unread.data = fresh.items;
    s->lent = false;
    return true;
}

/* Bytes that are in another encoding lie at the end of the unread text. */
static bool refuse_unread(const splitter *s, error *err) {
    if (!text_source_is_misencoded(s->source))
        return fail_at(err, "%s", s->name);
    uint64_t line = s->line;
    for (span rest = s->unread; rest.size > 0;) {
        size_t size = rest.size;
        line += take_line(&rest).size < size;
    }
    return fail_at(err, "%s:%" PRIu64, s->name, line);
}

static bool read_more(splitter *s, error *err) {
    if (!renew_buffer(s, err))
        return fail_at(err, "%s", s->name);
    text_buffer *b = &s->buffer;
    while (!s->ended && b->capacity - b->count >= LEAST_TEXT_READ) {
        size_t size;
        if (!text_source_read(s->source, b->items + b->count, b->capacity - b->count, &size, err))
            return refuse_unread(s, err);
        s->ended = size == 0;
        s->unread.size = b->count += size;
    }
    return true;
}

splitter *splitter_create(text_source *source, const char *name, error *err) {
    splitter *s = memory_zeroed(1, sizeof *s, err);
    if (!s)
        return NULL;
    *s = (splitter){.source = source, .name = name, .line = 1};
    if (read_more(s, err))
        return s;
    splitter_destroy(s);
    return NULL;
}

void splitter_destroy(splitter *s) {
    if (!s)
        return;
    splitter_release(s);
    free(s->retired.items);
    free(s->buffer.items);
    free(s);
}

static bool has_more_lines_than(span text, size_t lines) {
    for (; lines > 0 && text.size > 0; lines--)
        take_line(&text);
    return text.size > 0;
}

bool splitter_preview(splitter *s, size_t lines, span *text, bool *is_all, error *err) {
    while (!s->ended && s->unread.size <= LONGEST_ROW && !has_more_lines_than(s->unread, lines))
        if (!read_more(s, err))
            return false;
    *text = s->unread;
    *is_all = s->ended;
    return true;
}

void splitter_skip(splitter *s, size_t lines) {
    for (size_t i = 0; i < lines; i++)
        take_line(&s->unread);
    s->line += lines;
}

/* A lone "" is how a file of one column says that a value is missing. */
static bool is_blank(const text_row *row) {
    return text_row_filled_width(row) == 0 &&
           (row->cells.count > 1 || !memchr(row->text.data, '"', row->text.size));
}

bool splitter_next(splitter *s, cell_separator separator, text_row *row, uint64_t *line,
                   error *err) {
    while (s->unread.size > 0 || !s->ended) {
        scan_result result = text_row_scan(row, s->unread, s->ended, separator, err);
        if (result == SCAN_FAILED)
            return fail_at(err, "%s:%" PRIu64, s->name, s->line + row->inner_breaks);
        if (result == SCAN_NEEDS_MORE) {
            if (!read_more(s, err))
                return false;
            continue;
        }
        *line = s->line;
        s->line += row->inner_breaks + 1;
        s->unread = span_after(s->unread, row->text.size);
        if (!is_blank(row)) {
            s->lent = true;
            return true;
        }
    }
    row->cells.count = 0;
    return true;
}

bool splitter_next_line(splitter *s, span *text, uint64_t *line, error *err) {
    *text = (span){0};
    while (text->size == 0 && (s->unread.size > 0 || !s->ended)) {
        span rest = s->unread, first = take_line(&rest);
        if (first.size > LONGEST_ROW)
            return fail(err, ERROR_INVALID,
                        "%s:%" PRIu64 ": the line is longer than %d MiB (check the file's line "
                        "breaks)",
                        s->name, s->line, LONGEST_ROW >> 20);
        if (rest.size == 0 && !s->ended) {
            if (!read_more(s, err))
                return false;
            continue;
        }
        s->unread = rest;
        *line = s->line++;
        *text = span_trim(without_byte_order_mark(first));
    }
    return true;
}

bool splitter_pass_fault(splitter *s, const text_row *row) {
    size_t lines = row->inner_breaks + 1;
    if (!row->has_open_quote || !(s->ended || has_more_lines_than(s->unread, lines)))
        return false;
    splitter_skip(s, lines);
    return true;
}

void splitter_keep_first_line_only(splitter *s, const text_row *row) {
    assert(row->text.data + row->text.size == s->unread.data);
    s->unread = (span){row->text.data, row->text.size + s->unread.size};
    s->line -= row->inner_breaks + 1;
    splitter_skip(s, 1);
}

void splitter_release(splitter *s) {
    while (s->retired.count > 0)
        free(s->retired.items[--s->retired.count]);
    s->retired_bytes = 0;
    s->lent = false;
}

size_t splitter_held(const splitter *s) {
    return s->retired_bytes;
}
