/* The sieve finds the examples that hold a forgotten id, and were received before the request to
 * forget it. It looks at values as they were sent, so it also finds an id that a sequence has no
 * room for, and passes over those that only share its hashed row. One thread at a time. */
#pragma once

#include "daemon/journal/forgotten.h"
#include "daemon/learning/examples/walk.h"

typedef struct sieve sieve;

/* Borrows the settings and the journal. The sieve starts out with no request. */
sieve *sieve_create(const model_settings *settings, journal *j, error *err);
void sieve_destroy(sieve *s);

/* Copies what it needs. */
bool sieve_add(sieve *s, const forget_request *request, error *err);
void sieve_clear(sieve *s);

/* Shortens a PASSAGE_EXAMPLES until all of its examples hold a forgotten id, or none does. If all
 * do, it becomes a PASSAGE_LEFT_OUT. Their record is read only if it came before some request. */
bool sieve_sift(sieve *s, passage *p, error *err);
