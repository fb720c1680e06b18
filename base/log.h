/* Log lines on standard error. Any thread may write one; lines never interleave. */
#pragma once

#include "base/error.h"

/* A service's lines carry the time; a command's start with "clickd:". Call before any thread. */
void log_use_timestamps(void);

void log_info(const char *format, ...) PRINTF_LIKE(1);
void log_warning(const char *format, ...) PRINTF_LIKE(1);
