/* Binds a server's sockets. */
#pragma once

#include "daemon/net/grpc/core.h"

/* Binds every address of this machine that the text names, or fails. `port` gets the TCP port, or 0
 * for a Unix socket. */
bool rpc_listen(grpc_server *core, const char *text, const rpc_tls *tls, int *port, error *err);
