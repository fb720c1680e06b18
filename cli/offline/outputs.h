/* Checks, before any work, that what a command writes cannot harm what it reads. */
#pragma once

#include "cli/common/arguments.h"
#include "cli/readers/file_set.h"

/* Whether both exist and are one file or folder, under any names. Either may be NULL. */
bool paths_are_same(const char *a, const char *b);

/* Each passes if the flag `output` is absent, and takes NULL for what it is compared with. */

/* Refuses an output that is one of the data's files, or would become one. `files` is what the
 * operands stand for. */
bool output_spares_data(const arguments *args, flag output, const char *const *operands,
                        size_t count, const file_set *files, error *err);

bool output_spares_config(const arguments *args, flag output, error *err);
bool output_spares_checkpoint(const arguments *args, flag output, const char *checkpoint,
                              error *err);
