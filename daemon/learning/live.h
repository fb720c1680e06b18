/* Live quality: the most recent examples, with the scores that they had before they were learned.
 * The learner's thread notes them; any thread may measure. */
#pragma once

#include "daemon/journal/feedback_settings.h"
#include "daemon/learning/examples/reader.h"
#include "model/metrics/curves.h"
#include "model/store/model.h"

#include <stdio.h>

typedef struct live live;

/* `frozen` is the model as it was loaded, to be scored beside; it is borrowed, and may be NULL. */
live *live_create(const feedback_settings *settings, model *frozen, error *err);
void live_destroy(live *l);

/* How many recent examples it keeps. */
size_t live_capacity(const live *l);

void live_note_step(live *l, const example_set *examples, const float *scores);

/* Stored as it is. */
typedef struct {
    example_place place;
    float score, frozen_score;
    float weight;
    uint32_t clicked;
} live_example;
static_assert(sizeof(live_example) == 24, "it is stored");

/* Notes how long a step's oldest example took from entering the journal to being served. */
void live_note_delay(live *l, double seconds);

/* A figure is NaN while there is nothing to measure. */
typedef struct {
    quality recent;
    calibration_curve calibration; /* of the recent examples */
    quality sample, frozen; /* of one sample, as it was scored live and by the frozen model */
    double delay_median, delay_p99;
} live_figures;

bool live_measure(live *l, live_figures *figures, error *err);

typedef ARRAY(live_example) live_examples;

/* A copy of the recent examples, sorted by place. */
bool live_copy_recent(live *l, live_examples *copy, error *err);

/* The example from `place` in a copy of live_copy_recent, or NULL. */
const live_example *live_find(const live_examples *copy, example_place place);

/* A commit saves the examples, and a restart restores them. */
void live_save(live *l, FILE *out);
void live_restore(live *l, span saved);
void live_clear(live *l);
