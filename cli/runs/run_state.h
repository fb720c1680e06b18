/* Where a run of `clickd train` stands. It is the member `run` of its checkpoints' manifests, and
 * with their weights it is all that going on needs. docs/runs.md describes the members. */
#pragma once

#include "model/checkpoint/manifest.h"

/* A hash of encoded examples in their order, which is the same for any file format. */
typedef struct {
    uint64_t examples, hash;
} fingerprint;

static inline bool fingerprint_equal(fingerprint a, fingerprint b) {
    return a.examples == b.examples && a.hash == b.hash;
}

typedef struct {
    uint64_t epochs;   /* that are complete */
    uint64_t examples; /* learned of the next epoch */
} run_place;

static inline bool run_place_equal(run_place a, run_place b) {
    return a.epochs == b.epochs && a.examples == b.examples;
}

/* All zeros is a run that has not begun. */
typedef struct {
    run_place place;
    bool finished;
    bool blown_up;         /* these weights are not worth protecting */
    bool is_on_card;       /* so that `runtime.device: auto` resumes on the same kind of device */
    digest_text from;      /* empty without --from */
    uint64_t ranks;        /* how many the run began on */
    uint64_t began_in;     /* the checkpoint format of that time; 0 for any before 5 */
    fingerprint data;      /* of as much as has been read */
    bool rate_is_unstated; /* of the data, so that only examples with final weights may come */
    /* Times of exports, or 0: how far --from had learned, and how far these weights have. */
    uint64_t from_since, since;
    uint64_t steps, steps_skipped, steps_in_fp32, bad_rows;

    json_t *first_pass;   /* its metrics; NULL until it is complete */
    uint64_t scores_hash; /* of its scores so far */
    bool wrote_scores;

    fingerprint valid;   /* no examples without --valid */
    double valid_rate;   /* its negative_sample_rate; 0 before format 6, for the training data's */
    uint64_t best_epoch; /* from 1; 0 until one is measured */
    double best_logloss;
    json_t *best; /* that epoch's metrics */
} run_state;

json_t *run_state_to_json(const run_state *s);

/* Free the state even if this fails. */
bool run_state_from_json(const json_t *value, run_state *s, error *err);
void run_state_free(run_state *s);

/* Whether the weights at a place are those of the best epoch. */
bool run_is_best_at(const run_state *s, run_place place);

bool run_is_over(const run_state *s, const train_settings *train);
