/* Tells when training has diverged. Weights can be ruined and still finite; then nearly every score
 * is 0 or 1, and many of those are wrong. docs/runs.md has the exact rule. */
#pragma once

#include "model/scoring/scorer.h"
#include "model/training/trainer.h"

typedef struct {
    uint64_t examples, clicks, label_changes;
    bool last_was_click;
    uint64_t certain, wrong; /* scored 0 or 1; and of those, against the label */
    double weight, loss;
} score_tally;

typedef struct {
    /* The latest examples that were learned, about a thousand in each. `windows[0]` is filling. */
    batch windows[2];
    score_tally tally, last_tally; /* of their scores before they were learned */
    uint64_t steps, window_began;

    bool was_sound; /* some batch had mostly uncertain scores; large numbers prevent that */
    uint64_t bad_windows, bad_steps, consecutive_skips;

    float largest; /* of the numbers so far */
    size_t largest_in;
} divergence_watch;

divergence_watch divergence_watch_of(const model_settings *settings);
void divergence_watch_free(divergence_watch *w);

/* Whether the next step should give scores even if nobody else reads them. Few need to. */
bool divergence_wants_scores(const divergence_watch *w);

/* Notes a step, with or without scores, and sets `lasts` if training has diverged for good. */
bool divergence_note(divergence_watch *w, const batch *b, step_result step, bool *lasts,
                     error *err);

/* Judges the weights as they are now, which no step has scored with yet. This is stricter: it also
 * objects to weights that lose twice as much as a coin. */
bool divergence_check(const divergence_watch *w, scorer *s, bool *is_suspect, error *err);

typedef struct {
    char text[256];
} advice;

/* Names the largest number, if that is a likely cause. */
advice divergence_advice(const divergence_watch *w, const model_settings *settings);
