#include "cli/runs/read_ahead.h"

#include "base/threads/thread.h"

/* Small batches are read many at a time, since waking the thread costs as much as reading one. */
enum { EXAMPLES_AHEAD = 4096, LEAST_BATCHES = 2, MOST_BATCHES = 128 };

struct read_ahead {
    epoch *epoch;
    thread reader;
    size_t room;
    epoch_batch batches[MOST_BATCHES]; /* batch n is at n % room */

    monitor lock;       /* guards the rest */
    size_t read, taken; /* the last one taken is still in use */
    bool stopping, has_failed;
    error failure;
};

/* The epoch gets the memory of a batch that has been learned, in return for its own. */
static bool read_into(epoch *e, epoch_batch *out, error *err) {
    if (!epoch_next(e, err))
        return false;
    placed_batch learned = out->placed;
    *out = (epoch_batch){e->batch, e->examples, e->read};
    e->batch = learned;
    return true;
}

static size_t batches_held(const read_ahead *r) {
    return r->read - r->taken + 1;
}

static void *read_all(void *context) {
    read_ahead *r = context;
    monitor_enter(&r->lock);
    for (bool has_ended = false; !has_ended && !r->stopping;) {
        if (batches_held(r) == r->room) {
            monitor_wait(&r->lock);
            continue;
        }
        epoch_batch *next = &r->batches[r->read % r->room];
        monitor_leave(&r->lock);
        bool ok = read_into(r->epoch, next, &r->failure);
        has_ended = !ok || next->placed.examples.count == 0;
        monitor_enter(&r->lock);
        r->read += ok;
        r->has_failed = !ok;
        monitor_notify(&r->lock);
    }
    monitor_leave(&r->lock);
    return NULL;
}

read_ahead *read_ahead_start(epoch *e, bool has_spare_core, error *err) {
    read_ahead *r = memory_zeroed(1, sizeof *r, err);
    if (!r)
        return NULL;
    r->epoch = e;
    r->room = size_min(size_max(EXAMPLES_AHEAD / e->batch_size, LEAST_BATCHES), MOST_BATCHES);
    for (size_t i = 0; i < r->room; i++)
        r->batches[i].placed.examples = batch_empty(e->source.settings);
    monitor_init(&r->lock);
    if (!has_spare_core || e->source.data.ranks || reader_has_pipes(e->source.reader) ||
        thread_start(&r->reader, "clickd-read", read_all, r, err))
        return r;
    read_ahead_stop(r);
    return NULL;
}

void read_ahead_stop(read_ahead *r) {
    if (!r)
        return;
    monitor_enter(&r->lock);
    r->stopping = true;
    monitor_notify(&r->lock);
    monitor_leave(&r->lock);
    thread_join(&r->reader);
    for (size_t i = 0; i < r->room; i++) {
        batch_free(&r->batches[i].placed.examples);
        free(r->batches[i].placed.origins.items);
    }
    monitor_destroy(&r->lock);
    free(r);
}

const epoch_batch *read_ahead_next(read_ahead *r, error *err) {
    if (!r->reader.running)
        return read_into(r->epoch, r->batches, err) ? r->batches : NULL;
    monitor_enter(&r->lock);
    while (r->taken == r->read && !r->has_failed)
        monitor_wait(&r->lock);
    const epoch_batch *next = r->taken < r->read ? &r->batches[r->taken++ % r->room] : NULL;
    if (!next)
        *err = r->failure;
    if (batches_held(r) == r->room / 2)
        monitor_notify(&r->lock);
    monitor_leave(&r->lock);
    return next && no_stop_signal(err) ? next : NULL;
}
