/* A real `clickd serve` as a child process, in a temporary folder, on free ports of loopback. */
#pragma once

#include "base/files.h"
#include "cli/common/invocation.h"
#include "daemon/net/grpc/client.h"

#include <sys/types.h>

typedef struct {
    path_buffer folder, state, log;
    pid_t pid;
    rpc_client *client;
    json_t *first_status;
} child_daemon;

/* Cold-starts the daemon on the YAML in `config`, with the invocation's --set, and waits until it
 * serves. It ends with this process at the latest. Stop it even if this fails. */
bool child_daemon_start(child_daemon *d, const char *config, invocation *run, error *err);

/* Stops the daemon and removes its folder. Fails, showing its log, unless it exits cleanly. */
bool child_daemon_stop(child_daemon *d, error *err);
