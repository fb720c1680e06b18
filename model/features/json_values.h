/* The pieces that JSON events and requests share: features with their values, and known keys. */
#pragma once

#include "model/features/json_scanner.h"

/* Adds a token to a column that is empty, or that only this function has filled. */
bool column_add_token(column *c, token value, arena *memory, error *err);

/* Takes a string, an integer as its digits, or null as empty text. */
bool json_scan_id(json_scanner *s, span *id, error *err);

/* Takes one member of an object of ids and their weights. */
bool json_scan_weighted_id(json_scanner *s, token *id, float *weight, error *err);

/* Takes a value, an array of them, or an object of weighted ids, and adds it to the column. */
bool json_scan_values(json_scanner *s, column *c, error *err);

/* Takes an object of names and values, or null, which is how Go writes an unfilled map. Adds each
 * as a column to `out`, whose columns must all come from this function. `key` is for errors. */
bool json_scan_features(json_scanner *s, const char *key, bool shared, columns *out, error *err);

/* The keys that an object may have, once each. */
typedef struct {
    const char *const *names;
    unsigned count; /* at most 32 */
    const char *hint;
    uint32_t seen;
} json_keys;

/* Takes a key and its colon, and gives its place among the names. */
bool json_scan_known_key(json_scanner *s, json_keys *keys, unsigned *key, error *err);

static inline bool json_keys_have(const json_keys *keys, unsigned key) {
    return keys->seen >> key & 1;
}

/* Takes a whole text that is one object. Errors gain the byte offset, from 0. */
bool json_scan_document(json_scanner *s, json_item_reader *read_member, void *context, error *err);
