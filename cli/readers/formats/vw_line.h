/* One line of Vowpal Wabbit's text:
 * [LABEL [IMPORTANCE [BASE]]] [TAG]|NAMESPACE[:SCALE] NAME[:VALUE] ... |NAMESPACE ... */
#pragma once

#include "base/arena.h"
#include "cli/readers/formats/sparse_line.h"

/* All zeros is an empty one. */
typedef struct {
    sparse_line parts;
    span tag, base; /* empty if the line has none */
} vw_line;

/* The line borrows from `text` and `memory`. A fault of the line is ERROR_INVALID. */
bool vw_line_parse(vw_line *line, span text, arena *memory, error *err);

/* Fails if the line's label is of another task than a click, such as a contextual bandit's. */
bool vw_line_check_task(span text, error *err);

/* Whether the line is the first of several that make one example. */
bool vw_line_is_shared(span text);

/* Whether most of the first lines are Vowpal Wabbit's, and no header stands above them. */
bool vw_recognises(span start);

/* Whether a table could not have this line, since a name touches one of its bars on one side. */
bool vw_line_is_unmistakable(span text);
