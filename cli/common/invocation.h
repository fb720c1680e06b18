/* What every command starts from: its arguments, and the config with --set applied. */
#pragma once

#include "base/team.h"
#include "cli/common/arguments.h"
#include "daemon/fleet/settings.h"
#include "daemon/journal/feedback_settings.h"
#include "daemon/net/redis/url.h"
#include "daemon/net/server_settings.h"
#include "daemon/rollout/rollout_settings.h"
#include "model/store/runtime.h"

typedef struct {
    arguments args;
    config_node *config; /* a model's sections are bound later, often over a checkpoint's */
    runtime_settings runtime;
    feedback_settings feedback;
    rollout_settings rollout;
    fleet_settings fleet;
    server_settings server;
    const team *ranks; /* NULL unless several share the command */
    arena memory;
} invocation;

/* Reads the config that the parsed arguments name. */
bool invocation_configure(invocation *run, error *err);

#define MODEL_SECTIONS "name, data, features, model, train"

/* Refuses a --set outside the sections that the command reads: a list with commas, or NULL for
 * none. `runtime` only bounds what this process may use, so a command that computes nothing obeys
 * it too. */
bool invocation_check_sections(const invocation *run, const char *sections, error *err);

const backend *invocation_device(const invocation *run, error *err);

/* From --redis or CLICKD_REDIS_URL; NULL with neither. */
bool invocation_redis(invocation *run, const redis_url **url, error *err);

/* Reads the flag's TIME, if it is given. */
bool invocation_time(const invocation *run, flag f, uint64_t *time, error *err);

/* Whether a --set gives the key, or the whole of a section above it. */
bool invocation_sets(const invocation *run, const char *key);

/* Whether an assignment of --set is to a key that travels with a model. */
bool assignment_is_for_model(const char *assignment);

/* Prints the result as JSON or as lines of "key: value", and releases it; of ranks, the leader
 * does. Fails for NULL, for which it expects `err` to be set. */
bool invocation_report(invocation *run, json_t *result, error *err);
