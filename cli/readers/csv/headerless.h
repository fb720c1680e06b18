/* The layout of a file whose rows come without a header, so that data.columns names their cells. */
#pragma once

#include "cli/readers/csv/layout.h"
#include "cli/readers/csv/survey.h"

/* Sets `separator` and `lacks_label`. `widest` is the separator that splits the first line into the
 * most cells, and serves if no line fits. Errors name the file. */
bool headerless_layout(survey *s, cell_separator widest, layout *found, const char *name);
