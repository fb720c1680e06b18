/* JSON documents that we write ourselves: manifests, state files and reports. Wraps jansson. */
#pragma once

#include "base/arena.h"

#include <jansson.h>
#include <stdint.h>

/* NULL on failure. The error names the line. */
json_t *json_parse(span text, error *err);

/* The text lives in the arena. A NULL value, which jansson returns on any failure, is an error. */
char *json_text(const json_t *value, bool indented, arena *memory, error *err);

/* json_unpack with our errors. */
bool json_take(const json_t *value, error *err, const char *format, ...);

/* Reads a member that must be a whole number, 0 or more. */
bool json_take_count(const json_t *object, const char *key, uint64_t *count, error *err);

/* Checks a stored document's member "format", which may be `known` or any before it. */
bool json_check_format(const json_t *document, unsigned known, error *err);

/* `object` with the members of `more`. Takes over both; NULL if either is, or memory runs out. */
json_t *json_joined(json_t *object, json_t *more);

/* Passes a value on. NULL, which jansson gives when memory runs out, sets the error. */
json_t *json_or_fail(json_t *built, error *err);

/* Fails if jansson has ever lacked memory on this thread, so that a document may lack a member. */
bool json_check_memory(error *err);

/* For a value that was filled by calls whose results were or-ed together: releases it and gives
 * NULL if any failed. */
json_t *json_unless_failed(json_t *built, int failed);

/* Null for NaN, our mark for a figure that is undefined. */
json_t *json_figure(double value);

/* A string from bytes that may not be UTF-8, such as a path. Each stray byte becomes a '?'. */
json_t *json_any_string(const char *text);

/* 64-bit words travel as 16 hexadecimal digits, since JSON readers round large integers. */
json_t *json_hex(uint64_t word);
bool json_parse_hex(const char *text, uint64_t *word, error *err);

/* A log_writer: the line is an object with "time", "level" and "message". */
bool json_write_log_line(const char *level, const char *message);
