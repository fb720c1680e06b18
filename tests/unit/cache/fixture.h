/* Row tiers whose rows are a function of their key and a version, so that any read can be checked.
 * Version 0 is an id without a row. */
#pragma once

#include "cache/row_cursor.h"
#include "tests/unit/check.h"

enum { TABLES = 3, FLOATS = 5, MOST_KEYS = 1024 };
enum { ONE_BUCKET = 0, ROOMY = 1 << 20 }; /* cache sizes */

typedef struct {
    const backend *device;
    row_store *store;
    row_tiers *tiers;
} rows;

rows rows_open(size_t cache_bytes);
void rows_close(rows *r);

/* Empties the cache and the buffers, as a restart does. Close the clients first. */
void rows_restart(rows *r, size_t cache_bytes);

/* The middle of a commit, its end, and all of one. */
void rows_write_sealed(const rows *r);
void rows_end_commit(const rows *r);
void rows_commit(const rows *r);

uint64_t rows_lookups(const rows *r, row_tier tier);

/* A cursor with its stream and buffers. Its offers and updates stay queued on the device. */
typedef struct {
    stream *stream;
    row_cursor *cursor;
    transfer input, output;
    locked_action action;
    uint32_t versions[MOST_KEYS]; /* that the last fetch saw */
} client;

client client_open(const rows *r);
void client_close(client *c);

/* Fails the test unless each row, with its facts, is wholly of one version. */
void client_fetch(client *c, const row_key *keys, uint32_t count);
void client_update(client *c, const row_key *keys, uint32_t count, uint32_t version);

/* Updates rows, with the update's further parts given. */
void client_change(client *c, row_update update, uint32_t version);

/* Fetches one key and offers it, as a request does. Returns its version. */
uint32_t client_read(client *c, row_key key);

/* Ids from `first` on, in table 0. */
void keys_in_range(row_key *keys, uint64_t first, uint32_t count);
