/* Tells when clicks have become scarce or abundant. Labels show such a change only a window
 * later, and then so gradually that a model would follow it. */
#pragma once

#include <assert.h>
#include <math.h>
#include <stdbool.h>

/* Counts that fade with time. Stored as it is. */
typedef struct {
    double impressions, clicks;
} fading_counts;

typedef struct {
    fading_counts recent, usual;
} click_watch;
static_assert(sizeof(click_watch) == 32, "it is stored");

static inline void fade_counts(fading_counts *counts, double spans) {
    counts->impressions *= exp(-spans);
    counts->clicks *= exp(-spans);
}

/* The recent counts span an eighth of a join window, and the usual ones four windows. */
static inline void click_watch_pass_time(click_watch *w, double windows) {
    fade_counts(&w->recent, windows * 8);
    fade_counts(&w->usual, windows / 4);
}

static inline void click_watch_count(click_watch *w, double impressions, double clicks) {
    w->recent = (fading_counts){w->recent.impressions + impressions, w->recent.clicks + clicks};
    w->usual = (fading_counts){w->usual.impressions + impressions, w->usual.clicks + clicks};
}

/* Whether recent clicks are a fifth too few or half too many, and off by four standard deviations
 * as well. A fading count has half the variance of a plain one. */
static inline bool click_watch_is_alarmed(const click_watch *w) {
    if (w->usual.impressions <= 0)
        return false;
    double expected = w->recent.impressions * w->usual.clicks / w->usual.impressions;
    double clicks = w->recent.clicks;
    return expected - clicks > fmax(expected / 5, 4 * sqrt(expected / 2)) ||
           clicks - expected > fmax(expected / 2, 4 * sqrt(clicks / 2));
}
