/* What the text of one value suggests. */
#pragma once

#include "base/span.h"

bool is_label_value(span value);
bool is_date(span value);

/* As "1,234.50", "12%" or "$3": a number to people, but not to the encoder. */
bool is_formatted_number(span value);
