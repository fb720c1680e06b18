/* What a daemon has once, whatever model it serves: its ports, its Redis and its readiness. */
#pragma once

#include "base/threads/problem.h"
#include "daemon/net/access.h"
#include "daemon/net/redis/map.h"
#include "daemon/net/server_settings.h"
#include "daemon/serving/traffic.h"

#include <stdatomic.h>

/* Only the atomic members and the problem change once `ready` is set. */
typedef struct {
    access_rules access;
    const server_settings *server;
    address_text grpc_address, http_address;
    address_text admin_address; /* of the port of --admin; empty without one */
    traffic *traffic;
    atomic_bool ready; /* a version serves, and the daemon is not stopping */
    atomic_bool device_failed;

    redis_map *redis; /* NULL without Redis */
    atomic_bool redis_connected;
    problem redis_problem;
} process;
