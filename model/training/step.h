/* A step's arithmetic: the gradient of a batch, and the weights that follow from it. It writes only
 * to the workspace's copies of the rows and to fresh dense weights, so a step can be dropped. */
#pragma once

#include "model/scoring/workspace.h"
#include "model/training/pace.h"

/* What is reused from step to step. All zeros is empty. */
typedef struct {
    transfer new_rows;
    device_buffer gradients;
    device_buffer trained; /* the served parameters plus their leads */
    ARRAY(float) judged_scores;
} step_memory;

void step_memory_free(step_memory *memory, const backend *device);

typedef struct {
    workspace *work;
    step_memory *memory;
    const model_settings *settings;
    const step_pace *pace;
    dense_weights *next; /* with its step number set */
    precision_kind precision;
    double loss_scale;
    bool wants_scores; /* else the workspace's scores mean nothing */
} step;

/* The first thing that was not finite. */
typedef enum {
    STEP_FINITE,
    STEP_SCORES_OVERFLOW,   /* scoring's forward, where it is not training's */
    STEP_FORWARD_OVERFLOWS, /* training's forward */
    STEP_UPDATE_OVERFLOWS,  /* a gradient, a new weight or its state */
} step_outcome;

/* With `train.average`, leaves the scores for step_pace_keep in the memory's `judged_scores`. */
bool step_compute(step *s, const batch *b, step_outcome *outcome, error *err);
