/* Splits a stream of text into rows, which stay where they were read until they are released.
 * Errors name the file, and the line where there is one. */
#pragma once

#include "cli/readers/text/text_row.h"
#include "cli/readers/text/text_source.h"

enum { SPLITTER_BUFFER_SIZE = 256 << 10 };

typedef struct splitter splitter;

/* Borrows the source and the name. */
splitter *splitter_create(text_source *source, const char *name, error *err);
void splitter_destroy(splitter *s);

/* Shows the start of the text without using it up: at least `lines` lines, if they fit in
 * LONGEST_ROW. `is_all` says that no more follows. */
bool splitter_preview(splitter *s, size_t lines, span *text, bool *is_all, error *err);

/* Passes over lines of the preview. */
void splitter_skip(splitter *s, size_t lines);

/* Fills `row` with the next row that is not blank, or with no cells at the end. Its text is
 * writable. `line` is the row's first. */
bool splitter_next(splitter *s, cell_separator separator, text_row *row, uint64_t *line,
                   error *err);

/* Instead of splitter_next: the next line that is not blank, or nothing at the end. It has no
 * spaces around it, and is valid until the next call. */
bool splitter_next_line(splitter *s, span *text, uint64_t *line, error *err);

/* After splitter_next has failed: moves past the line of a quote that is not closed. False for any
 * other fault. */
bool splitter_pass_fault(splitter *s, const text_row *row);

/* Puts back all lines of the latest row but its first. The row must not have been unescaped. */
void splitter_keep_first_line_only(splitter *s, const text_row *row);

/* Ends the life of the cells handed out so far. */
void splitter_release(splitter *s);

/* The bytes that a release would free. */
size_t splitter_held(const splitter *s);
