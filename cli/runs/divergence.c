#include "cli/runs/divergence.h"

#include <stdio.h>

enum {
    WINDOW_EXAMPLES = 1024,
    STEPS_PER_SAMPLE = 16,
    FEWEST_JUDGED = 32,
    LASTING_STEPS = 100, /* of being blown up */
    LASTING_WINDOWS = 10,
    LARGE_NUMBER = 1000,
};

typedef enum { VERDICT_SOUND, VERDICT_UNCLEAR, VERDICT_BLOWN_UP } verdict;

divergence_watch divergence_watch_of(const model_settings *settings) {
    return (divergence_watch){.windows = {batch_empty(settings), batch_empty(settings)}};
}

void divergence_watch_free(divergence_watch *w) {
    batch_free(&w->windows[0]);
    batch_free(&w->windows[1]);
}

static void tally_add(score_tally *t, const batch *b, const float *scores) {
    for (uint32_t i = 0; i < b->count; i++) {
        bool click = b->labels.items[i] > 0;
        bool certain = scores[i] < FLT_EPSILON || scores[i] > 1 - FLT_EPSILON;
        float chance_of_label = click ? scores[i] : 1 - scores[i];
        t->label_changes += t->examples++ > 0 && click != t->last_was_click;
        t->last_was_click = click;
        t->clicks += click;
        t->certain += certain;
        t->wrong += certain && chance_of_label < 0.5f;
        t->weight += b->weights.items[i];
        t->loss -= b->weights.items[i] * logf(fmaxf(chance_of_label, FLT_EPSILON));
    }
}

static uint64_t rarer_label_count(score_tally t) {
    return size_min(t.clicks, t.examples - t.clicks);
}

/* Where examples are sorted by label, a sound model is sure and wrong too. */
static bool can_judge(score_tally t) {
    return t.examples >= FEWEST_JUDGED && t.label_changes > 1 &&
           t.label_changes * 4 >= rarer_label_count(t);
}

/* A model may rightly be certain, of easy data or of examples that it knows by heart. So its
 * mistakes are set against those of always naming the commoner label. */
static verdict judge(score_tally t) {
    if (t.certain * 4 < t.examples * 3)
        return VERDICT_SOUND;
    if (!can_judge(t))
        return VERDICT_UNCLEAR;
    return t.wrong * 4 >= rarer_label_count(t) ? VERDICT_BLOWN_UP : VERDICT_SOUND;
}

/* This sign is less sure than `judge`, so it holds back a save but stops no run. */
static bool loses_twice_as_much_as_a_coin(score_tally t) {
    return can_judge(t) && t.loss > 2 * M_LN2 * t.weight;
}

static void close_window(divergence_watch *w) {
    verdict v = judge(w->tally);
    if (v != VERDICT_UNCLEAR) {
        w->bad_windows = v == VERDICT_SOUND ? 0 : w->bad_windows + 1;
        w->bad_steps = v == VERDICT_SOUND ? 0 : w->bad_steps + w->steps - w->window_began;
    }
    batch oldest = w->windows[1];
    w->windows[1] = w->windows[0];
    w->windows[0] = oldest;
    w->windows[0].count = 0;
    w->last_tally = w->tally;
    w->tally = (score_tally){0};
    w->window_began = w->steps;
}

bool divergence_wants_scores(const divergence_watch *w) {
    return w->windows[1].count == 0 || w->steps % STEPS_PER_SAMPLE == 0;
}

static bool note_scores(divergence_watch *w, const batch *b, const float *scores, error *err) {
    uint64_t certain_before = w->tally.certain;
    if (!batch_append(&w->windows[0], b, 0, size_min(b->count, WINDOW_EXAMPLES), err))
        return false;
    tally_add(&w->tally, b, scores);
    w->was_sound |= (w->tally.certain - certain_before) * 10 < b->count;
    if (w->tally.examples >= WINDOW_EXAMPLES)
        close_window(w);
    return true;
}

static void note_numbers(divergence_watch *w, const batch *b) {
    for (size_t i = 0; i < (size_t)b->count * b->numbers_per_example; i++)
        if (fabsf(b->numbers.items[i]) > fabsf(w->largest)) {
            w->largest = b->numbers.items[i];
            w->largest_in = i % b->numbers_per_example;
        }
}

bool divergence_note(divergence_watch *w, const batch *b, step_result step, bool *lasts,
                     error *err) {
    error ignored;
    w->steps++;
    w->consecutive_skips = step.is_finite ? 0 : w->consecutive_skips + 1;
    note_numbers(w, b);
    if (step.is_finite && step.scores && !note_scores(w, b, step.scores, err))
        return false;
    *lasts = (step.scores && !scores_are_finite(step.scores, b->count, &ignored)) ||
             w->consecutive_skips >= SKIPS_THAT_ARE_DIVERGENCE ||
             (w->was_sound && w->bad_windows >= LASTING_WINDOWS && w->bad_steps >= LASTING_STEPS);
    return true;
}

bool divergence_check(const divergence_watch *w, scorer *s, bool *is_suspect, error *err) {
    score_tally now = {0};
    bool blown_up = w->bad_windows > 0 || judge(w->tally) == VERDICT_BLOWN_UP;
    for (const batch *b = w->windows; b < w->windows + COUNT_OF(w->windows); b++) {
        scoring result;
        error ignored;
        if (b->count == 0)
            continue;
        if (!scorer_score(s, b, &result, err))
            return false;
        blown_up |= !scores_are_finite(result.scores, b->count, &ignored);
        tally_add(&now, b, result.scores);
    }
    *is_suspect = blown_up || judge(now) == VERDICT_BLOWN_UP ||
                  loses_twice_as_much_as_a_coin(w->last_tally) ||
                  loses_twice_as_much_as_a_coin(now);
    return true;
}

advice divergence_advice(const divergence_watch *w, const model_settings *settings) {
    char cause[128] = "";
    if (fabsf(w->largest) > LARGE_NUMBER)
        snprintf(cause, sizeof cause, " (%.80s holds %g)",
                 settings->numbers.items[w->largest_in]->name, w->largest);
    advice a;
    snprintf(a.text, sizeof a.text,
             "lower the learning rates, set train.clip_norm, or give large numbers `transform: "
             "auto`%s",
             cause);
    return a;
}
