/* Calls to a daemon's Admin service. */
#pragma once

#include "base/files.h"
#include "cli/client/credentials.h"
#include "protos/clickd/v1/admin.pb-c.h"

/* The daemon that runs in a state folder, or else the one whose `--admin` port is at `server`. */
typedef struct {
    const char *state, *server;
    const rpc_token *token; /* for `server` */
    const rpc_tls *tls;
} admin_target;

/* The flags that name a target, and how a command's usage shows them. */
#define ADMIN_TARGET_FLAGS                                                                         \
    (FLAG_BIT(FLAG_STATE) | FLAG_BIT(FLAG_SERVER) | FLAG_BIT(FLAG_ADMIN_TOKEN_FILE) | TLS_FLAGS)
#define ADMIN_TARGET_USAGE "(--state DIR | --server ADDR)"

/* From the command's flags and the environment. It lives as long as the invocation. */
bool admin_target_of(invocation *run, admin_target *target, error *err);

/* The report, or NULL. No daemon there is ERROR_UNAVAILABLE. Waits as long as the daemon takes,
 * unless a server stops answering altogether. */
json_t *admin_call(const admin_target *target, const char *method, const ProtobufCMessage *request,
                   error *err);

json_t *admin_status(const admin_target *target, error *err);
json_t *admin_save(const admin_target *target, const char *checkpoint, error *err);

/* Sets the request's path. */
json_t *admin_load(const admin_target *target, const char *checkpoint,
                   Clickd__V1__LoadRequest request, error *err);
