/* The Admin service on a TCP port of its own, behind a token: `serve --admin`. */
#pragma once

#include "daemon/api/service.h"
#include "daemon/net/grpc/server.h"

/* Refuses an address that could not work, before the long part of a start. */
bool admin_port_check(const char *address, const network_address *predictor, error *err);

/* Serves at once, and notes the address in the service. Borrows the token. */
rpc_server *admin_port_start(service *s, const char *address, const rpc_token *secret, error *err);
