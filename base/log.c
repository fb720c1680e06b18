#include "base/log.h"

#include "base/clock.h"
#include "base/time_text.h"

#include <stdarg.h>
#include <stdio.h>

static bool with_timestamps;

void log_use_timestamps(void) {
    with_timestamps = true;
}

static void write_line(const char *level, const char *format, va_list arguments) {
    char message[2 * ERROR_MESSAGE_SIZE];
    vsnprintf(message, sizeof message, format, arguments);
    if (!with_timestamps) {
        fprintf(stderr, "clickd: %s%s\n", level, message);
        return;
    }
    fprintf(stderr, "%s %s%s\n", time_format(clock_wall_ms()).text, level, message);
}

void log_info(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_line("", format, arguments);
    va_end(arguments);
}

void log_warning(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_line("warning: ", format, arguments);
    va_end(arguments);
}
