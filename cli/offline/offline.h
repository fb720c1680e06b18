/* What the commands that work on files share. */
#pragma once

#include "cli/common/invocation.h"
#include "cli/offline/example_source.h"
#include "model/store/model.h"

/* A model in a scratch store: the checkpoint under the config, or with NULL an untrained one. */
model *offline_model(const invocation *run, const char *checkpoint, error *err);

/* The operands from `first` on, with --skip-bad-rows and --group. */
path_list data_operands(const invocation *run, size_t first);

/* The error for data whose rows, if it has any, all weigh 0. `purpose` is a verb. */
bool fail_without_examples(uint64_t rows, const char *purpose, error *err);

/* Scores, one a line with 9 significant digits, or as the list in {"scores": [...]}. */
typedef struct {
    FILE *file;
    const char *name; /* for errors */
    bool as_json, may_skip;
    uint64_t count, skipped;
} score_printer;

score_printer scores_to_output(const invocation *run);
bool scores_print(score_printer *p, const float *scores, size_t count, error *err);
/* Keeps scores in line with rows: prints nan, or JSON's null, for the rows skipped since the last
 * call. Call it after each source_next_block, the last too. */
void scores_mark_skipped(score_printer *p, const example_source *source);
void scores_end(const score_printer *p);

/* What the progress line calls scoring; NULL when the scores would share a terminal with it. */
const char *scoring_activity(void);
