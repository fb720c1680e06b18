/* The daemon as a whole. */
#pragma once

#include "daemon/fleet/settings.h"
#include "daemon/net/redis/url.h"
#include "daemon/net/token.h"
#include "daemon/rollout/rollout_settings.h"
#include "daemon/rollout/startup.h"
#include "model/store/runtime.h"

typedef struct {
    const char *state, *listen, *http;
    const char *admin; /* NULL for no such port */
    const rpc_token *admin_token;
    access_rules access;
    const redis_url *redis;     /* NULL to do without */
    bool publishes, is_replica; /* either needs Redis */
    startup_options startup;
    runtime_settings runtime;
    feedback_settings feedback;
    rollout_settings rollout;
    fleet_settings fleet;
    server_settings server;
} daemon_options;

/* Serves until SIGTERM or SIGINT; then drains, commits and returns. Fails if its device does. */
bool daemon_run(const daemon_options *options, error *err);
