/* Reads JSON a piece at a time, for a caller who knows what shape to expect. It is our own because
 * jansson cannot read integers above 2^63, and allocates for each value. */
#pragma once

#include "base/arena.h"
#include "model/features/columns.h"

typedef struct {
    span text; /* below 4 GiB */
    size_t at; /* the offset of the next byte; after a failure, of the fault */
    arena *memory;
} json_scanner;

typedef enum {
    JSON_SCALAR_STRING,
    JSON_SCALAR_INTEGER, /* digits alone, however many */
    JSON_SCALAR_REAL,    /* also Python's NaN, Infinity and -Infinity */
    JSON_SCALAR_BOOLEAN,
    JSON_SCALAR_NULL,
} json_scalar_kind;

typedef struct {
    json_scalar_kind kind;
    token value; /* a string's content, nothing for null, and else the literal text */
} json_scalar;

enum { JSON_SCAN_END = -1 };

/* Every call first passes over white space. This one returns the next byte, or JSON_SCAN_END. */
int json_scan_peek(json_scanner *s);

/* Takes `punctuation` if it is next. */
bool json_scan_take(json_scanner *s, char punctuation);

/* Fails, saying what stands in place of what was `expected`. */
bool json_scan_refuse(json_scanner *s, const char *expected, error *err);

/* Text is borrowed where it can be, and else unescaped into the arena. */
bool json_scan_scalar(json_scanner *s, json_scalar *scalar, error *err);

/* After an opening brace or bracket: calls `read_item` for each member or item, and takes the
 * commas and the `closing` brace or bracket. */
typedef bool json_item_reader(void *context, error *err);
bool json_scan_items(json_scanner *s, char closing, json_item_reader *read_item, void *context,
                     error *err);

/* Takes a key and its colon. */
bool json_scan_key(json_scanner *s, span *key, error *err);

/* Each takes a value of its kind, and refuses any other. */
bool json_scan_object(json_scanner *s, json_item_reader *read_member, void *context, error *err);
bool json_scan_array(json_scanner *s, json_item_reader *read_item, void *context, error *err);
bool json_scan_string(json_scanner *s, span *content, error *err);

/* Takes null if it is next. */
bool json_scan_null(json_scanner *s);

/* Checks and passes over any value that is nested at most 32 deep. */
bool json_scan_skip(json_scanner *s, error *err);
