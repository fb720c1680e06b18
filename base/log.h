/* Log lines on standard error. Any thread may write one; lines never interleave, and no message can
 * pass for a line of its own or steer a terminal. */
#pragma once

#include "base/error.h"

/* A service's lines carry the time; a command's start with "clickd:". Call before any thread. */
void log_use_timestamps(void);

/* Writes one line in a format of its own. After a false, the line is written as text. */
typedef bool log_writer(const char *level, const char *message);

/* Call before any thread. */
void log_use_writer(log_writer *writer);

/* While it is set, only log_failure writes. */
void log_set_quiet(bool quiet);

void log_info(const char *format, ...) PRINTF_LIKE(1);
void log_warning(const char *format, ...) PRINTF_LIKE(1);

/* What ends the program. `usage` is empty, or our own text for a line below. */
void log_failure(const error *failure, const char *usage);
