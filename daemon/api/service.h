/* The running daemon, as its parts see one another. daemon.c and its role build it and take it
 * down. A replica has no journal, no writer, no automation, and no queue but the dispatcher. */
#pragma once

#include "base/address.h"
#include "base/threads/priority.h"
#include "daemon/fleet/counts.h"
#include "daemon/fleet/settings.h"
#include "daemon/net/access.h"
#include "daemon/net/redis/map.h"
#include "daemon/net/server_settings.h"
#include "daemon/rollout/rollout_log.h"
#include "daemon/serving/redis_keys.h"
#include "daemon/serving/traffic.h"
#include "daemon/serving/version.h"

#include <stdatomic.h>

typedef struct {
    const char *name; /* the model's, as requests and Redis keys have it */
    access_rules access;
    const server_settings *server;
    state_folder state;
    pthread_mutex_t state_lock; /* once started: guards `state`, and is held across a swap */
    journal *journal;
    journal_writer *writer;
    version_context context;
    serving serving;
    double gate_tolerance;
    work_queue *dispatcher; /* scores requests on a GPU; NULL on the CPU */
    work_queue *control;    /* runs saves, loads and rollbacks, one at a time */
    work_queue *pausing;    /* runs pause and resume, which must not wait behind those */
    priority_runner *bulk;  /* reads and writes whole tables for the control thread */
    struct automation *automation;
    atomic_bool device_failed;

    atomic_bool ready; /* all of the above is there, and requests are taken */
    address_text grpc_address, http_address;
    address_text admin_address; /* of the port of --admin; empty without one */
    traffic *traffic;
    rollout_log rollouts;

    redis_map *redis; /* NULL without Redis */
    redis_keys keys;
    arena names; /* of the keys */
    atomic_bool redis_connected;
    atomic_uint_fast64_t redis_gaps;
    _Atomic double redis_drained_at; /* the journal has all that Redis held at this clock_seconds */
    problem redis_problem;

    bool is_replica;
    const fleet_settings *fleet;
    struct lease *lease;         /* of a learner that publishes */
    struct forwarder *forwarder; /* of a replica */
    fleet_counts counts;
    problem fleet_problem;
} service;

/* Refuses a request that names another model. An empty name is any model's. */
static inline bool service_check_model(const service *s, const char *name, error *err) {
    return name[0] == '\0' || strcmp(name, s->name) == 0 ||
           fail(err, ERROR_NOT_FOUND, "there is no model \"%s\" here; this daemon serves \"%s\"",
                span_printable(span_of(name)).text, s->name);
}
