/* The small JSON files that a daemon keeps. Each is an object with a member "format". From format 2
 * on, its last member is "xxh3": the XXH3-64 of all the text before that member's digits. */
#pragma once

#include "base/json/json.h"

/* Adds the checksum, replaces the file durably, and releases `document`. */
bool json_save(json_t *document, const char *path, error *err);

/* Reads a file of the format `known` or any before it. Errors name the file, and have CODE_DAMAGED
 * if it is not as it was saved. */
json_t *json_read_saved(const char *path, unsigned known, error *err);
