#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Formats through a copy, so that the arguments may point into the message itself. */
static void compose(error *err, const char *format, va_list arguments, const char *cause) {
    char text[ERROR_MESSAGE_SIZE] = "";
    vsnprintf(text, sizeof text, format, arguments);
    if (cause[0]) {
        strncat(text, ": ", sizeof text - 1 - strlen(text));
        size_t used = strlen(text);
        memcpy(text + used, cause, strnlen(cause, sizeof text - 1 - used));
    }
    memcpy(err->message, text, sizeof text);
}

void error_set(error *err, error_kind kind, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    compose(err, format, arguments, "");
    va_end(arguments);
    err->kind = kind;
    err->code = CODE_NONE;
}

void error_set_errno(error *err, const char *format, ...) {
    int code = errno;
    char cause[128];
    va_list arguments;
    va_start(arguments, format);
    compose(err, format, arguments, strerror_r(code, cause, sizeof cause));
    va_end(arguments);
    err->kind = code == ENOSPC || code == EDQUOT ? ERROR_EXHAUSTED : ERROR_FAILED;
    err->code = CODE_NONE;
}

void error_add_place(error *err, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    compose(err, format, arguments, err->message);
    va_end(arguments);
}

void error_append(error *err, const char *format, ...) {
    size_t used = strlen(err->message);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(err->message + used, sizeof err->message - used, format, arguments);
    va_end(arguments);
}
