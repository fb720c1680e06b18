#include "base/log.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/time_text.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>

enum { MESSAGE_SIZE = 2 * ERROR_MESSAGE_SIZE, ESCAPE_SIZE = 4 };

static bool with_timestamps;
static log_writer *own_writer;
static atomic_bool is_quiet;

void log_set_quiet(bool quiet) {
    atomic_store(&is_quiet, quiet);
}

void log_use_timestamps(void) {
    with_timestamps = true;
}

void log_use_writer(log_writer *writer) {
    own_writer = writer;
}

static void write_text(const char *stamp, const char *prefix, span message, const char *tail) {
    char shown[MESSAGE_SIZE * ESCAPE_SIZE], *out = shown;
    *out = '\0';
    while (message.size > 0)
        out = stpcpy(out, text_show_next(&message).text);
    fprintf(stderr, "%s %s%s%s\n", stamp, prefix, shown, tail);
}

static void write_line(bool warns, const char *format, va_list arguments) {
    if (atomic_load(&is_quiet))
        return;
    char message[MESSAGE_SIZE];
    vsnprintf(message, sizeof message, format, arguments);
    if (!own_writer || !own_writer(warns ? "warning" : "info", message))
        write_text(with_timestamps ? time_format(clock_wall_ms()).text : "clickd:",
                   warns ? "warning: " : "", span_of(message), "");
}

void log_info(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_line(false, format, arguments);
    va_end(arguments);
}

void log_warning(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_line(true, format, arguments);
    va_end(arguments);
}

void log_failure(const error *failure, const char *usage) {
    char tail[ERROR_MESSAGE_SIZE], message[MESSAGE_SIZE];
    snprintf(tail, sizeof tail, "%s%s", usage[0] ? "\n" : "", usage);
    snprintf(message, sizeof message, "%s%s", failure->message, tail);
    if (!own_writer || !own_writer("error", message))
        write_text("clickd:", "", span_of(failure->message), tail);
}
