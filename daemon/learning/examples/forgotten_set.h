/* The ids of some requests to forget, for looking up by the column that they came in. */
#pragma once

#include "base/memory.h"
#include "daemon/journal/forgotten.h"

/* The columns that all requests with the same names reach. */
typedef struct {
    span names;   /* the requests' own */
    span columns; /* those, and the names of the model's features that share a table with one */
} forgotten_scope;

typedef struct {
    uint64_t id;
    uint64_t end_record; /* of its request */
    uint32_t scope;
    bool is_verbatim; /* and else merged */
} forgotten_entry;

/* With `settings` set and all else zeros, it is empty. */
typedef struct {
    const model_settings *settings;
    uint64_t end_record; /* the latest of all requests' */
    arena names;
    ARRAY(forgotten_scope) scopes;
    ARRAY(forgotten_entry) entries;
    bool is_sorted;
} forgotten_set;

/* Copies what it needs. */
bool forgotten_set_add(forgotten_set *s, const forget_request *request, error *err);
void forgotten_set_clear(forgotten_set *s);
void forgotten_set_free(forgotten_set *s);

bool forgotten_set_reaches(const forgotten_set *s, span column_name);

/* Where an id was seen, and how it was read. */
typedef struct {
    uint64_t record;
    span column_name;
    bool is_verbatim;
} id_source;

/* Whether a request that came after that record has the id. */
bool forgotten_set_has(forgotten_set *s, id_source source, uint64_t id);
