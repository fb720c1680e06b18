/* Errors: a kind for programs and a message for people. The message gains context on its way up. */
#pragma once

#include <stdbool.h>

typedef enum {
    ERROR_FAILED,       /* the system let us down: I/O, memory, a device */
    ERROR_USAGE,        /* a wrong command line or config */
    ERROR_INVALID,      /* bad data; a retry cannot help */
    ERROR_NOT_FOUND,    /* the named thing does not exist */
    ERROR_EXHAUSTED,    /* a queue or the disk is full; retry later */
    ERROR_UNAVAILABLE,  /* starting, stopping or unreachable; retry later */
    ERROR_PRECONDITION, /* a sound request that the present state does not allow */
} error_kind;

/* The few causes that a caller further up treats in a way of their own. Branch on the kind or the
 * code, never on the message. */
typedef enum {
    CODE_NONE,
    CODE_DAMAGED,          /* a file that clickd stored no longer holds what was written */
    CODE_BAD_EXAMPLE,      /* one example is at fault, and the others of its block may be sound */
    CODE_NO_WEIGHT_COLUMN, /* the data lacks the column that data.weight names */
} error_code;

enum { ERROR_MESSAGE_SIZE = 768 };

typedef struct error {
    error_kind kind;
    char message[ERROR_MESSAGE_SIZE];
    error_code code; /* setting a new message clears it; adding to the message keeps it */
} error;

/* For an initializer, or with (error) before it for a value. */
#define ERROR_OF(kind, message)                                                                    \
    { (kind), message, CODE_NONE }

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

void error_set(error *err, error_kind kind, const char *format, ...) PRINTF_LIKE(3);

/* Sets "MESSAGE: what errno says". A full disk is ERROR_EXHAUSTED, all else ERROR_FAILED. */
void error_set_errno(error *err, const char *format, ...) PRINTF_LIKE(2);

/* Puts "PLACE: " before the message. */
void error_add_place(error *err, const char *format, ...) PRINTF_LIKE(2);

/* Puts more text, such as a way out, at the end of the message. */
void error_append(error *err, const char *format, ...) PRINTF_LIKE(2);

/* The calls above as expressions that are false, for `return fail(...)`. */
#define fail(...) (error_set(__VA_ARGS__), false)
#define fail_errno(...) (error_set_errno(__VA_ARGS__), false)
#define fail_at(...) (error_add_place(__VA_ARGS__), false)
#define fail_with_code(err, own_code, ...)                                                         \
    (error_set(err, __VA_ARGS__), (err)->code = (own_code), false)
#define fail_damaged(err, ...) fail_with_code(err, CODE_DAMAGED, ERROR_FAILED, __VA_ARGS__)
