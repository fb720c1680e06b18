/* The circuit breaker. A slight doubt puts a step off; the breaker then reads ahead in the journal,
 * scoring without learning, until the doubt is gone or has become proof. So a fault is proved on
 * examples of which none was learned. It only ever delays steps, and changes no bit of any. It has
 * no threads or clocks. One thread at a time. */
#pragma once

#include "daemon/journal/feedback_settings.h"
#include "daemon/learning/evidence.h"
#include "daemon/learning/examples/reader.h"
#include "model/store/model.h"

typedef struct breaker breaker;

/* Why the breaker tripped. */
typedef struct {
    uint32_t tripped, kind; /* a bool, and a case_kind */
    evidence_case proof;
    /* When the first example that it holds back entered the journal. Stored without a trip, it is
     * the time of a commit that was made during a doubt. */
    uint64_t time;
} breaker_trip;
static_assert(sizeof(breaker_trip) == 56, "it is stored");

/* What outlasts a restart. Stored as it is. */
typedef struct {
    evidence evidence;
    breaker_trip trip;
    uint64_t trips;
    uint64_t accepted_until; /* an operator has vouched for the examples before this one */
} breaker_memory;
static_assert(sizeof(breaker_memory) == 320, "it is stored");

/* The memory to start with, for a model that is new to this traffic. Its steps set its standing. */
breaker_memory breaker_first_memory(const model *m);

/* Borrows the model, the journal and the settings. */
breaker *breaker_create(model *m, journal *j, const feedback_settings *settings, error *err);
void breaker_destroy(breaker *b);

const breaker_memory *breaker_recall(const breaker *b);

/* Replaces the memory, and drops any doubt. */
void breaker_set_memory(breaker *b, breaker_memory memory);

/* For a learner_listener's `objects` and `stepped`. Ask about each step before noting it. */
bool breaker_objects(breaker *b, const example_set *examples, const float *scores,
                     journal_position after);
void breaker_note_step(breaker *b, const example_set *examples, const float *scores);

typedef enum {
    BREAKER_CLOSED,
    BREAKER_READING, /* call breaker_inquire */
    BREAKER_WAITING, /* for more feedback: call it once there is some, or patience has run out */
    BREAKER_TRIPPED,
} breaker_state;

/* Steps may be tried only while the breaker is closed. */
breaker_state breaker_state_of(const breaker *b);

/* What may yet come, if the breaker finds nothing more to read. */
typedef enum {
    PROSPECT_FEEDBACK,
    PROSPECT_LABELS,  /* patience has run out, but open windows will close */
    PROSPECT_NOTHING, /* no labels either: the journal is full until learning goes on */
} breaker_prospect;

/* Reads ahead a little. `*read_more` tells whether it found any examples. After a failure it can be
 * called again. */
bool breaker_inquire(breaker *b, breaker_prospect prospect, bool *read_more, error *err);

void breaker_describe_trip(const breaker_trip *trip, error *out);
