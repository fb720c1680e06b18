/* Times as people write and read them. A time is in milliseconds since 1970, UTC. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* Reads any of these, and drops what is finer than a millisecond:
 *
 *   2026-03-01T14:30:05.250Z   2026-03-01 16:30+02:00   2026-03-01     UTC unless a zone is given
 *   1772375405   1772375405.25                                         seconds since 1970
 *   90m   1.5h ago   -2d                                               before `now`
 *
 * All else is an ERROR_USAGE that quotes the text and shows the forms, as is a time before 1970 or
 * after 9999. */
bool time_parse(const char *text, uint64_t now, uint64_t *time, error *err);

typedef struct {
    char text[32];
} time_text;

/* RFC 3339: "2026-03-01T14:30:05.250Z". */
time_text time_format(uint64_t time);
