/* Finds the entries of a sparse file that are numbers rather than weighted ids, for a caller that
 * has no config to say so. They are those that many lines have, with values that vary. */
#pragma once

#include "base/arena.h"
#include "cli/readers/formats/sparse_line.h"

typedef struct {
    span name, namespace_name;
    bool is_ambiguous; /* the name alone would also mean something else */
} dense_entry;

/* All zeros is an empty one. */
typedef struct {
    size_t lines;
    ARRAY(struct surveyed_entry) entries;
    ARRAY(dense_entry) dense;
} sparse_survey;

/* Borrows the line's text. */
bool sparse_survey_add(sparse_survey *s, const sparse_line *line, error *err);

/* Fills `dense`, whose names are copies in `memory`. */
bool sparse_survey_finish(sparse_survey *s, arena *memory, error *err);

void sparse_survey_free(sparse_survey *s);
