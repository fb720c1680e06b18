/* Turns a walk's examples into a batch, for one model. One thread at a time. */
#pragma once

#include "daemon/learning/examples/encoded.h"
#include "daemon/learning/examples/walk.h"

/* Where an example of a batch came from. */
typedef struct {
    example_place place;
    uint64_t time; /* when the journal had its label */
    bool suspect;
} example_origin;

typedef struct {
    batch batch;
    ARRAY(example_origin) origins; /* one for each example */
} example_set;

void example_set_free(example_set *set);

typedef struct example_reader example_reader;

/* Borrows the settings and the journal. */
example_reader *example_reader_create(const model_settings *settings, journal *j, error *err);
void example_reader_destroy(example_reader *r);

/* Takes examples from the queue where it has them, instead of from the journal. Borrows it. */
void example_reader_use(example_reader *r, encoded_queue *queue);

/* Appends the first `count` of a passage's examples, or none: an event can be accepted under one
 * version's features and reach another. Then `*fits` is false, and `err` says why. Examples that
 * would make the batch too large are ERROR_INVALID. */
bool example_reader_take(example_reader *r, const passage *p, uint32_t count, example_set *out,
                         bool *fits, error *err);
