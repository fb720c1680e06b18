/* The words of a name. They are split at marks, at digits, and where a capital follows a small
 * letter. A list of words is one text, with a space on either side of each. Case is ignored. */
#pragma once

#include "base/span.h"

/* Takes the first word off a name. It is empty when there is none. */
span take_name_word(span *name);

/* Lower for an earlier word of the list; SIZE_MAX for none. */
size_t place_among(span word, const char *words);
bool is_among(span word, const char *words);

bool has_word(span name, const char *words);

/* Also true of a name that has no word. */
bool has_only_words(span name, const char *words);
