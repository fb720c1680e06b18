/* The whole daemon, as the handlers of its ports see it: it is their context. A handler passes on
 * only the part that its work needs. daemon.c and its role build these parts and take them down. */
#pragma once

#include "daemon/fleet/fleet.h"
#include "daemon/net/grpc/server.h"
#include "daemon/net/http/call.h"
#include "daemon/rollout/automation.h"
#include "daemon/serving/scrub.h"

typedef struct {
    process process;
    served_model served;
    control control;        /* a replica's has no queues */
    automation *automation; /* NULL on a replica */
    fleet fleet;
    scrub *scrub;
} service;

static inline unsigned desk_of_rpc_call(const rpc_call *call) {
    return DESK_FIRST_WORKER + rpc_call_worker(call);
}

static inline unsigned desk_of_http_call(const service *s, const http_call *call) {
    return desk_of_http_worker(&s->served.context, http_call_worker(call));
}

/* An observer for a port, whose calls are numbered as call_kind has them. */
static inline void service_count_call(void *context, size_t kind, const error *failure,
                                      double seconds) {
    traffic_count_call(((service *)context)->process.traffic, (call_kind)kind, failure, seconds);
}
