/* The list of all that operators have asked to forget. It is part of the journal's file, and is
 * never trimmed. It holds ids as a model does, in 64 bits, and not their text. */
#pragma once

#include "base/arena.h"
#include "daemon/journal/journal.h"
#include "model/features/values.h"

/* An id in both the ways that a feature can read it, so that any model can forget it. */
typedef struct {
    uint64_t verbatim, merged;
} forgotten_id;
static_assert(sizeof(forgotten_id) == 16, "it is stored");

forgotten_id forgotten_id_of(span text);

/* The rules of a feature that reads ids verbatim, or merged. They take no word for missing. */
value_rules forgotten_id_rules(bool verbatim);

typedef struct {
    uint64_t number; /* its mark's, so the numbers rise with gaps; set by reading */
    uint64_t at;     /* the journal's examples before the place where the learner stood */
    uint64_t end_record, end_examples; /* of the journal when it came; set by adding */
    span names; /* of a table and of the features that share it, each ended by a NUL */
    const forgotten_id *ids;
    size_t count;
} forget_request;

/* Adds all requests or none, durably, each with a MARK_FORGET_LISTED at `at`. No learner may be
 * taking a step, or be past that place. */
bool forgotten_add(journal *j, journal_position at, const forget_request *requests, size_t count,
                   error *err);

/* The first request whose number is `from` or more, in the arena. Without one, its number is
 * NO_RECORD. */
bool forgotten_next(journal *j, uint64_t from, arena *memory, forget_request *request, error *err);

/* A request as bytes, in the arena, and back. The bytes leave out its number. */
bool forget_request_pack(const forget_request *request, arena *memory, span *bytes, error *err);
bool forget_request_unpack(span bytes, arena *memory, forget_request *request, error *err);

/* Returns the first name, and moves `names` past it. NULL once none is left. */
static inline const char *forgotten_take_name(span *names) {
    const char *name = names->size > 0 ? names->data : NULL;
    if (name)
        *names = span_after(*names, strlen(name) + 1);
    return name;
}
