#include "daemon/net/grpc/worker.h"

#include "base/clock.h"
#include "base/memory.h"

#include <assert.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>

/* At its shutdown the core drops calls that wait for a slot, so more are posted just before. */
enum { CLOSING_SLOTS_PER_ROUTE = 256 };

/* A worker that has not been idle for so long begins to collect calls, to see how many wait. */
#define BUSY_SECONDS 0.02

#define PARKED_SECONDS 0.001

/* It serves one after so many events, even if more are there. */
enum { EVENTS_BETWEEN_CALLS = 256 };

/* An offer to take one call. The core gives all of a connection's calls to one worker for as long
 * as that one has a slot. So a worker has one for each route, and posts it again only after the
 * handler: with more, calls queue behind a busy worker while others are idle.
 *
 * A call with a token comes before its message. Its slot is parked until the handler has run, but
 * only for a moment, since the message may be slow. */
typedef struct rpc_slot {
    rpc_event arrived;
    rpc_worker *worker;
    const rpc_route *route; /* NULL to take calls of unknown methods */
    rpc_arrival arrival;
    gpr_timespec deadline;
    grpc_metadata_array metadata;
    struct rpc_slot *next_parked;
} rpc_slot;

static void post(rpc_slot *slot) {
    rpc_worker *worker = slot->worker;
    rpc_arrival *arrival = &slot->arrival;
    *arrival = (rpc_arrival){0};
    slot->metadata.count = 0;
    if (!slot->route) {
        grpc_call_details_init(&worker->unknown_call);
        core_require(grpc_server_request_call(worker->server, &arrival->call, &worker->unknown_call,
                                              &slot->metadata, worker->queue, worker->queue,
                                              &slot->arrived));
        return;
    }
    core_require(grpc_server_request_registered_call(
        worker->server, slot->route->registration, &arrival->call, &slot->deadline, &slot->metadata,
        rpc_route_is_read_ahead(slot->route) ? &arrival->request : NULL, worker->queue,
        worker->queue, &slot->arrived));
}

static void retire_slot(rpc_worker *worker) {
    assert(worker->open_slots > 0);
    if (--worker->open_slots == 0)
        rpc_streams_conclude(worker);
}

static void post_unless_closed(rpc_slot *slot) {
    rpc_worker *worker = slot->worker;
    monitor_enter(&worker->lock);
    bool closed = worker->closed;
    if (!closed)
        post(slot);
    monitor_leave(&worker->lock);
    if (closed)
        retire_slot(worker);
}

static void on_arrival(void *owner, bool ok) {
    rpc_slot *slot = owner;
    if (ok) {
        slot->arrival.at = clock_seconds();
        slot->arrival.deadline =
            slot->route ? slot->arrival.at + core_seconds_until(slot->deadline) : INFINITY;
        rpc_dispatch(slot->worker, slot->route, &slot->arrival, &slot->metadata);
    }
    if (ok && slot->route && slot->route->needs_token) {
        if (!slot->worker->parked)
            slot->worker->parked_until = slot->arrival.at + PARKED_SECONDS;
        slot->next_parked = slot->worker->parked;
        slot->worker->parked = slot;
    } else {
        post_unless_closed(slot);
    }
}

void rpc_worker_post_parked(rpc_worker *worker) {
    while (worker->parked) {
        rpc_slot *slot = worker->parked;
        worker->parked = slot->next_parked;
        post_unless_closed(slot);
    }
}

static void report_phase(rpc_worker *worker) {
    monitor_enter(&worker->lock);
    worker->phase = LIST_EMPTY(&worker->streams) ? WORKER_IDLE : WORKER_DRAINED;
    monitor_notify(&worker->lock);
    monitor_leave(&worker->lock);
}

static grpc_event wait_for_event(rpc_worker *worker) {
    worker->collects = false;
    if (worker->open_slots == 0 && worker->open_calls == 0)
        report_phase(worker);
    return grpc_completion_queue_next(worker->queue, core_never(), NULL);
}

/* False, with the parked slots posted, once their time is over or other calls wait. */
static bool take_event_while_parked(rpc_worker *worker, grpc_event *event) {
    double left = worker->parked_until - clock_seconds();
    if (left > 0) {
        gpr_timespec deadline =
            worker->backlog.count > 0 ? gpr_inf_past(GPR_CLOCK_MONOTONIC) : core_deadline_in(left);
        *event = grpc_completion_queue_next(worker->queue, deadline, NULL);
        if (event->type != GRPC_QUEUE_TIMEOUT)
            return true;
    }
    rpc_worker_post_parked(worker);
    return false;
}

/* Times out only if the backlog has a call to serve. */
static grpc_event next_event(rpc_worker *worker) {
    grpc_event event;
    if (worker->parked && take_event_while_parked(worker, &event))
        return event;
    if (worker->backlog.count == 0 && clock_seconds() < worker->idle_at + BUSY_SECONDS)
        return wait_for_event(worker);
    worker->collects = true;
    event = grpc_completion_queue_next(worker->queue, gpr_inf_past(GPR_CLOCK_MONOTONIC), NULL);
    if (event.type != GRPC_QUEUE_TIMEOUT || worker->backlog.count > 0)
        return event;
    event = wait_for_event(worker);
    worker->idle_at = clock_seconds();
    return event;
}

static void *run(void *context) {
    rpc_worker *worker = context;
    for (size_t i = 0; i < worker->standing_slot_count; i++)
        post_unless_closed(&worker->slots[i]);
    for (unsigned events = 0;;) {
        grpc_event event = next_event(worker);
        if (event.type == GRPC_QUEUE_SHUTDOWN)
            return NULL;
        const rpc_event *awaited = event.tag;
        if (event.type == GRPC_OP_COMPLETE)
            awaited->completed(awaited->owner, event.success);
        if (event.type == GRPC_QUEUE_TIMEOUT || ++events == EVENTS_BETWEEN_CALLS) {
            events = 0;
            rpc_dispatch_backlog(worker);
        }
    }
}

static void add_slots(rpc_worker *worker, const rpc_route *route, size_t count) {
    for (size_t i = 0; i < count; i++) {
        rpc_slot *slot = &worker->slots[worker->slot_count++];
        *slot = (rpc_slot){.arrived = {on_arrival, slot}, .worker = worker, .route = route};
        grpc_metadata_array_init(&slot->metadata);
    }
}

bool rpc_worker_init(rpc_worker *worker, unsigned index, grpc_server *server,
                     const rpc_routes *routes, error *err) {
    worker->index = index;
    worker->server = server;
    worker->routes = routes;
    backlog_init(&worker->backlog, routes->longest_wait);
    monitor_init(&worker->lock);
    worker->queue = grpc_completion_queue_create_for_next(NULL);
    grpc_server_register_completion_queue(server, worker->queue, NULL);

    worker->standing_slot_count = 1 + routes->count;
    worker->open_slots =
        worker->standing_slot_count + routes->caller_count * CLOSING_SLOTS_PER_ROUTE;
    worker->slots = memory_zeroed(worker->open_slots, sizeof *worker->slots, err);
    if (!worker->slots)
        return false;
    add_slots(worker, NULL, 1);
    for (size_t i = 0; i < routes->count; i++)
        add_slots(worker, &routes->items[i], 1);
    for (size_t i = 0; i < routes->caller_count; i++)
        add_slots(worker, &routes->items[i], CLOSING_SLOTS_PER_ROUTE);
    return true;
}

bool rpc_worker_start(rpc_worker *worker, error *err) {
    char name[16];
    snprintf(name, sizeof name, "rpc-%u", worker->index);
    return thread_start(&worker->thread, name, run, worker, err);
}

void rpc_worker_close(rpc_worker *worker) {
    if (!worker->thread.running)
        return;
    monitor_enter(&worker->lock);
    worker->closed = true;
    monitor_leave(&worker->lock);
    for (size_t i = worker->standing_slot_count; i < worker->slot_count; i++)
        post(&worker->slots[i]);
}

void rpc_worker_await(rpc_worker *worker, rpc_worker_phase phase, double deadline) {
    if (!worker->thread.running)
        return;
    monitor_enter(&worker->lock);
    /* In steps, since a distant deadline does not fit a timespec. */
    while (worker->phase < phase && clock_seconds() < deadline)
        monitor_wait_until(&worker->lock, fmin(deadline, clock_seconds() + 60));
    monitor_leave(&worker->lock);
}

void rpc_worker_destroy(rpc_worker *worker) {
    rpc_worker_await(worker, WORKER_IDLE, INFINITY);
    /* A call can complete while the thread that ended it is still on its way out of the core. */
    while (atomic_load(&worker->senders) > 0)
        sched_yield();
    grpc_completion_queue_shutdown(worker->queue);
    thread_join(&worker->thread);
    core_queue_destroy(worker->queue);
    rpc_calls_free_spares(worker);
    for (size_t i = 0; i < worker->slot_count; i++)
        grpc_metadata_array_destroy(&worker->slots[i].metadata);
    free(worker->slots);
    monitor_destroy(&worker->lock);
}
