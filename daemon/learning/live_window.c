#include "daemon/learning/live_window.h"

void live_window_init(live_window *w) {
    w->added = 0;
    pthread_mutex_init(&w->lock, NULL);
}

void live_window_destroy(live_window *w) {
    pthread_mutex_destroy(&w->lock);
}

void live_window_add(live_window *w, const batch *examples, const float *scores) {
    pthread_mutex_lock(&w->lock);
    for (uint32_t row = 0; row < examples->rows; row++)
        w->ring[w->added++ % LIVE_EXAMPLES] = scored_example_of(examples, scores, row);
    pthread_mutex_unlock(&w->lock);
}

/* Measuring sorts, so it works on a copy while the learner goes on. */
bool live_window_measure(live_window *w, quality *live, error *err) {
    scored_example *copy = memory_zeroed(LIVE_EXAMPLES, sizeof *copy, err);
    if (!copy)
        return false;
    pthread_mutex_lock(&w->lock);
    size_t count = size_min(w->added, LIVE_EXAMPLES);
    memcpy(copy, w->ring, count * sizeof *copy);
    pthread_mutex_unlock(&w->lock);
    *live = quality_measure(copy, count);
    free(copy);
    return true;
}
