/* A worker: one thread, its completion queue, and the calls bound to that queue.
 *
 *   slot (posted ahead) --a call arrives--> unary call or stream --its last batch completes--> end
 *
 * Every step runs on the worker's thread, except that a handler may end its call from another. */
#pragma once

#include "base/threads/thread.h"
#include "daemon/net/backlog.h"
#include "daemon/net/grpc/routes.h"

#include <sys/queue.h>

/* Every tag on a worker's queue points to one of these, inside the object that waits for it. */
typedef struct rpc_event {
    void (*completed)(void *owner, bool ok);
    void *owner;
} rpc_event;

typedef enum {
    WORKER_SERVING,
    WORKER_DRAINED, /* closed, and all unary calls have ended */
    WORKER_IDLE,    /* streams too */
} rpc_worker_phase;

typedef struct {
    unsigned index;
    grpc_server *server;
    grpc_completion_queue *queue;
    const rpc_routes *routes;
    struct rpc_slot *slots; /* those in constant use, then those kept for closing */
    size_t slot_count, standing_slot_count;
    thread thread;

    /* Of the worker's thread alone. */
    size_t open_slots, open_calls;
    struct rpc_slot *parked;
    double parked_until;
    grpc_call_details unknown_call; /* filled for the one slot that has no route */
    LIST_HEAD(, rpc_stream) streams;
    backlog backlog;
    double idle_at;
    bool collects; /* the event at hand was not waited for, so its call joins the backlog */
    rpc_call *spare_calls;
    size_t spare_bytes;

    atomic_uint senders; /* threads that are handing the core the end of a call */

    monitor lock; /* guards the rest, and orders each posting before the server's shutdown */
    bool closed;
    rpc_worker_phase phase;
} rpc_worker;

/* Before the server starts. `worker` starts as zeros; destroy it even after a failure. */
bool rpc_worker_init(rpc_worker *worker, unsigned index, grpc_server *server,
                     const rpc_routes *routes, error *err);

/* After the server has started. */
bool rpc_worker_start(rpc_worker *worker, error *err);

/* On the worker's thread: offers again the slots of calls that came before their messages. */
void rpc_worker_post_parked(rpc_worker *worker);

/* Takes the calls that already wait, and no more. The server's shutdown must follow. */
void rpc_worker_close(rpc_worker *worker);

/* Returns at the phase, or at the deadline, which is a time of clock_seconds() or INFINITY. */
void rpc_worker_await(rpc_worker *worker, rpc_worker_phase phase, double deadline);

/* After the server's shutdown. Waits for handlers that still hold a call. */
void rpc_worker_destroy(rpc_worker *worker);

/* Unary calls (call.c). Handlers see them through server.h. */

typedef struct {
    grpc_call *call;
    grpc_byte_buffer *request; /* NULL if the client sent none */
    double at, deadline;       /* by clock_seconds */
} rpc_arrival;

/* Decodes the request and runs the handler. Takes over what arrived. */
void rpc_call_begin(rpc_worker *worker, const rpc_route *route, const rpc_arrival *arrival);

/* Answers with the status, and runs no handler. With a route, that is observed. Takes over what
 * arrived. */
void rpc_call_refuse(rpc_worker *worker, const rpc_route *route, const rpc_arrival *arrival,
                     grpc_status_code status, const error *reason);

/* Releases a call that there is no memory to answer. */
void rpc_call_drop(grpc_call *call);

void rpc_calls_free_spares(rpc_worker *worker);

/* What becomes of a call that a worker has taken: it is refused, served, or made to wait
 * (dispatch.c). */

/* The route is NULL for the worker's unknown call. Takes over what arrived. */
void rpc_dispatch(rpc_worker *worker, const rpc_route *route, const rpc_arrival *arrival,
                  const grpc_metadata_array *headers);

/* Sheds what must go, and serves one call if any is left. */
void rpc_dispatch_backlog(rpc_worker *worker);

/* Streaming calls, which only health and reflection have (stream.c). */

/* Takes over the call. */
void rpc_stream_begin(rpc_worker *worker, const rpc_stream_method *method, grpc_call *call);

/* Ends each of the worker's streams with UNAVAILABLE, after whatever it is sending. */
void rpc_streams_conclude(rpc_worker *worker);
