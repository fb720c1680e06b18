/* How far a model has come. It is committed with the weights, so the two always agree. */
#pragma once

#include "base/json/json.h"

/* The place of the next example in a daemon's journal. */
typedef struct {
    uint64_t journal;        /* its id; 0 for a model that was trained offline */
    uint64_t record, offset; /* the record, and the examples of it that lie before the place */
    uint64_t examples;       /* in the journal before this place */
} journal_position;

/* Counts that a daemon carries from one version to the next. */
typedef struct {
    uint64_t examples_learned, clicks_learned;
    uint64_t steps_skipped, examples_skipped; /* the step was not finite, or the event unreadable */
    uint64_t examples_dropped;                /* still waiting when a load or a rollback came */
    uint64_t steps_in_fp32;                   /* fp16 could not hold them */
    uint64_t rows_expired, rows_forgotten;
} learning_counts;

/* fp16's dynamic loss scale. All zeros until the first step in fp16. */
typedef struct {
    uint64_t scale;
    uint64_t steps; /* since it last changed */
} loss_scaling;

/* Where expiry stands; model/training/expiry.h explains. All zeros until it starts. */
typedef struct {
    uint64_t now;       /* the model's clock, which rows are stamped by */
    uint64_t since;     /* no row counts as idle from before this */
    uint64_t latest;    /* the time of a step that `now` stands for */
    uint64_t behind;    /* the least time among the last steps, if they were all before `latest` */
    uint64_t table, id; /* where the sweep goes on */
} expiry_state;

/* What examples have weighed lately; model/training/weighing.h explains. */
typedef struct {
    float unit, units_seen;          /* the usual weight of a non-click, and of how many */
    float click_weight, clicks_seen; /* the usual weight of a click, in that unit */
    float own_click_weight;          /* the usual weight of a click, as it was given */
    float heaviest[2], ceiling[2];   /* by label, in that unit */
} weighing_state;

/* How the served weights follow the trained ones; model/training/averaging.h explains. */
typedef struct {
    bool began_untrained;   /* if so, `evidence` is all that the weights have had */
    float label_weights[2]; /* what the first examples weighed, by label */
    float evidence;
    float recent_evidence, recent_examples;
    float recent_miss, miss_variance; /* the clicks less their scores */
    float correction;                 /* that the served intercept has, beyond its average */
    float speed_put_off;              /* of steps that were too small to move the average */
} averaging_state;

/* What sizes the next steps. All zeros suits any trained weights. The members are floats since
 * JSON keeps those exactly. */
typedef struct {
    uint64_t unfilled; /* what all batches so far lacked of being full, in BATCH_PARTS */
    weighing_state weighing;
    averaging_state averaging;
} pace_state;

enum { BATCH_PARTS = 1 << 20 };

typedef struct {
    uint64_t step, rows;
    uint64_t ids_waiting; /* seen, but not yet as often as train.admit_after asks */
    loss_scaling loss_scale;
    pace_state pace;
    expiry_state expiry;
    journal_position position;
    learning_counts counts;
} progress;

json_t *journal_position_to_json(journal_position position);

/* A NULL `value` stands for all zeros. `step` is the model's. */
json_t *pace_to_json(const pace_state *pace);
bool pace_from_json(const json_t *value, uint64_t step, pace_state *pace, error *err);

bool progress_equal(const progress *a, const progress *b);

/* The members of a checkpoint's manifest: all but the counts. What an earlier format lacks is 0. */
json_t *progress_to_manifest(const progress *p);
bool progress_from_manifest(const json_t *value, progress *p, error *err);

/* As a store holds the progress: with the counts. */
json_t *progress_to_json(const progress *p);
bool progress_from_json(const json_t *value, progress *p, error *err);
