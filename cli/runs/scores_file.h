/* train's --scores. The scores wait in scratch space until all are known, so that a run which fails
 * or is stopped leaves the file as it was. */
#pragma once

#include "base/sort/sorter.h"

/* Fails if the path cannot be written, or holds something other than scores. */
bool scores_file_check(const char *path, error *err);

/* Writes a line for each of the input's examples, from floats that are keyed by their examples'
 * places. A example without one was skipped, and gets nan. */
bool scores_file_write(const char *path, sorter *scores, uint64_t input_count, error *err);
