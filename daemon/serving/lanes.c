#include "daemon/serving/lanes.h"

#include "base/clock.h"

struct lanes {
    unsigned count;
    bool are_shared; /* if not, a worker's number is that of its lane, and nothing is locked */
    pthread_mutex_t lock;
    pthread_cond_t freed;
    unsigned *idle, idle_count; /* a stack, so that light traffic keeps one lane's memory warm */
    lane items[];
};

static bool open_lane(lane *own, model *m, error *err) {
    own->scorer = scorer_create_urgent(m, err);
    own->counts = own->scorer ? feature_counts_create(m->settings, err) : NULL;
    return own->counts != NULL;
}

lanes *lanes_create(model *m, unsigned count, unsigned workers, error *err) {
    assert(count > 0 && count <= workers);
    lanes *all = memory_zeroed(1, sizeof *all + count * sizeof(lane), err);
    if (!all)
        return NULL;
    all->count = count;
    all->are_shared = count < workers;
    pthread_mutex_init(&all->lock, NULL);
    pthread_cond_init(&all->freed, NULL);
    all->idle = memory_zeroed(count, sizeof *all->idle, err);
    bool ok = all->idle != NULL;
    for (unsigned i = 0; ok && i < count; i++) {
        all->idle[all->idle_count++] = i;
        ok = open_lane(&all->items[i], m, err);
    }
    if (ok)
        return all;
    lanes_destroy(all);
    return NULL;
}

void lanes_destroy(lanes *all) {
    if (!all)
        return;
    for (unsigned i = 0; i < all->count; i++) {
        free(all->items[i].counts);
        scorer_destroy(all->items[i].scorer);
    }
    pthread_cond_destroy(&all->freed);
    pthread_mutex_destroy(&all->lock);
    free(all->idle);
    free(all);
}

lane *lanes_take(lanes *all, unsigned worker, double deadline) {
    if (!all->are_shared) {
        assert(worker < all->count);
        return &all->items[worker];
    }
    pthread_mutex_lock(&all->lock);
    while (all->idle_count == 0)
        pthread_cond_wait(&all->freed, &all->lock);
    lane *own = &all->items[all->idle[--all->idle_count]];
    pthread_mutex_unlock(&all->lock);
    if (clock_seconds() < deadline)
        return own;
    lanes_give_back(all, own);
    return NULL;
}

void lanes_give_back(lanes *all, lane *own) {
    if (!all->are_shared)
        return;
    pthread_mutex_lock(&all->lock);
    assert(all->idle_count < all->count);
    all->idle[all->idle_count++] = (unsigned)(own - all->items);
    pthread_cond_signal(&all->freed);
    pthread_mutex_unlock(&all->lock);
}

void lanes_read_counts(const lanes *all, feature_tally *tallies) {
    for (unsigned i = 0; i < all->count; i++)
        feature_counts_read(all->items[i].counts, tallies);
}
