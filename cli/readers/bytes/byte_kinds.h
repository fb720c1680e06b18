/* Tells ASCII, UTF-8 and binary data apart. */
#pragma once

#include "base/span.h"

/* The size of the longest start that is ASCII, or whole characters of UTF-8. */
size_t bytes_ascii_size(span bytes);
size_t bytes_utf8_size(span bytes);

/* Unless `is_all`, more bytes follow, so the last character may be cut. */
bool bytes_are_utf8(span bytes, bool is_all);

/* Whether the bytes cannot be text in UTF-8, or in any other encoding that extends ASCII. */
bool bytes_look_binary(span bytes);
