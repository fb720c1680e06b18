#include "daemon/serving/lanes.h"

#include "base/clock.h"

struct lanes {
    unsigned count;
    bool are_shared; /* if not, a worker's number is that of its lane, and nothing is locked */
    monitor freed;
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
    monitor_init(&all->freed);
    all->idle = memory_zeroed(count, sizeof *all->idle, err);
    bool ok = all->idle != NULL;
    for (unsigned i = 0; ok && i < count; i++) {
        all->idle[all->idle_count++] = i;
        ok = open_lane(&all->items[i], m, err);
    }
    if (ok)
        return all;
    error_add_place(err, "cannot make %u lanes", count);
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
    monitor_destroy(&all->freed);
    free(all->idle);
    free(all);
}

lane *lanes_take(lanes *all, unsigned worker, double deadline) {
    if (!all->are_shared) {
        assert(worker < all->count);
        return &all->items[worker];
    }
    lane *own = NULL;
    monitor_enter(&all->freed);
    while (!own && clock_seconds() < deadline)
        if (all->idle_count > 0)
            own = &all->items[all->idle[--all->idle_count]];
        else
            monitor_wait_until(&all->freed, fmin(deadline, clock_seconds() + 1));
    monitor_leave(&all->freed);
    return own;
}

void lanes_give_back(lanes *all, lane *own) {
    if (!all->are_shared)
        return;
    monitor_enter(&all->freed);
    assert(all->idle_count < all->count);
    all->idle[all->idle_count++] = (unsigned)(own - all->items);
    monitor_notify(&all->freed);
    monitor_leave(&all->freed);
}

void lanes_read_counts(const lanes *all, feature_tally *tallies) {
    for (unsigned i = 0; i < all->count; i++)
        feature_counts_read(all->items[i].counts, tallies);
}
