/* Scoring data files, and printing their scores. */
#pragma once

#include "cli/offline/example_source.h"
#include "model/scoring/scorer.h"

#include <stdio.h>

/* Reads the source's next block and scores it. At the end `*scores` is NULL. */
bool score_next_block(scorer *s, example_source *source, const float **scores, error *err);

/* Scores, one a line with 9 significant digits, or as the list in {"scores": [...]}. */
typedef struct {
    FILE *file;
    const char *name; /* for errors */
    bool as_json, may_skip;
    uint64_t count, skipped;
} score_printer;

score_printer scores_to_output(const invocation *run);
bool scores_print(score_printer *p, const float *scores, size_t count, error *err);
/* Keeps scores in line with the data: prints nan, or JSON's null, for the bad rows since the last
 * call. Call it after each source_next_block, the last too. */
void scores_print_skipped(score_printer *p, const example_source *source);
void scores_end(const score_printer *p);

/* What the progress line calls scoring; NULL when the scores would share a terminal with it. */
const char *scoring_activity(void);
