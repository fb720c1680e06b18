#include "base/log.h"

#include "base/clock.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>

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
    uint64_t now = clock_wall_ms();
    time_t seconds = (time_t)(now / 1000);
    struct tm parts;
    char date[32];
    strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
    fprintf(stderr, "%s.%03uZ %s%s\n", date, (unsigned)(now % 1000), level, message);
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
