/* np.savetxt writes "# " before a header, and that is no part of the first name. */
#pragma once

#include "cli/readers/cells/wanted.h"
#include "cli/readers/text/text_row.h"

/* The first cell without the prefix. It stays whole if a wanted column has that whole name.
 * `wanted` may be NULL, and the row must have a cell. */
span header_first_name(const text_row *row, const wanted_columns *wanted);

/* Takes the prefix off the row, which may have no cell. Between spaces the prefix is a cell of its
 * own.
 */
void header_drop_prefix(text_row *row, cell_separator separator, const wanted_columns *wanted);
