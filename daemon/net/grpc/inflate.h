/* Compressed requests. Wraps zlib, since the core would inflate one whole before it looked at the
 * size, and before any token was checked. */
#pragma once

#include "base/arena.h"

/* Replaces gzip or zlib bytes with their content, which may have `limit` bytes. */
bool inflate_message(span *bytes, size_t limit, arena *memory, error *err);
