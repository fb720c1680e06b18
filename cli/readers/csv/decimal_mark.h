/* Numbers whose decimal mark may be a comma or a point, while the other may group thousands. */
#pragma once

#include "base/error.h"
#include "base/span.h"

/* ',' or '.' if the cell is a number whose mark cannot be grouping thousands, as in "3,5" and
 * "0.125". Else 0. This is the evidence for a data.decimal. */
char decimal_mark_shown(span cell);

/* What is known of one file. All zeros is `auto`, with nothing seen yet. */
typedef struct {
    char stated; /* by data.decimal, or by commas between the cells; else 0 */
    bool has_semicolons;
    bool has_decimal_points, has_decimal_commas;
    bool has_doubtful_points; /* as in "1.234" */
} decimal_marks;

/* `decimal` is data.decimal. For `auto`, takes first evidence from the start of the file. */
decimal_marks decimal_marks_start(const char *decimal, span text, char separator);

/* pandas writes the id 12 as "12,0" in a column that has gaps. Other ids keep their commas. */
span decimal_comma_tidy_id(span cell);

/* Rewrites a decimal comma as a point. Fails for the other mark than the stated one, and for a
 * mark that may group thousands. */
bool decimal_marks_settle(decimal_marks *seen, char *text, size_t size, error *err);
