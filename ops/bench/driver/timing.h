/* Times messages from their columns to their scores. Reading and unpacking them is not timed. */
#pragma once

#include "model/features/encoder.h"
#include "model/scoring/scorer.h"
#include "model/training/trainer.h"
#include "ops/bench/driver/card_answer.h"
#include "ops/bench/driver/messages.h"

#include <stdio.h>

/* Start from zeros, with `model` and `threads` set. The rest is made when it is first needed. */
typedef struct {
    model *model;
    unsigned threads;
    encoder *encoder;
    scorer *scorer;
    trainer *trainer;
    batch examples;
    arena memory;
    card_answer answer;
} timed_model;

void timed_model_free(timed_model *t);
bool timed_model_need_encoder(timed_model *t, error *err);

/* Scores `examples` as a daemon's worker would. */
bool timed_model_score(timed_model *t, const float **scores, error *err);

/* Unpacks a PredictRequest. The columns borrow from the arena. */
bool request_columns(span bytes, arena *memory, columns *input, error *err);

/* Does nothing if `file` is NULL. */
bool write_scores(FILE *file, const float *scores, size_t count, error *err);

double sort_for_median(double *values, size_t count);

typedef struct {
    const message_file *file;
    size_t first, count; /* at least one */
    FILE *scores;        /* NULL if they are not wanted */
} message_range;

typedef struct {
    uint64_t examples, commits;
    double seconds;            /* in all, but for commits */
    double median_seconds;     /* of one message */
    double median_cpu_seconds; /* the same by the calling thread's clock; 0 with lanes */
    double commit_seconds;
} timing;

/* These add to `result`. Learning commits before a step whenever the trainer asks for it. */
bool time_scoring(timed_model *t, message_range range, timing *result, error *err);
bool time_learning(timed_model *t, message_range range, timing *result, error *err);
bool time_commit(timed_model *t, timing *result, error *err);
