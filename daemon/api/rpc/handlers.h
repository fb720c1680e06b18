/* Our two gRPC services. Their handlers' context is the `service`. */
#pragma once

#include "daemon/api/service.h"

/* The options for serving clickd.v1.Predictor and clickd.v1.Admin, less the address. */
rpc_server_options predictor_server_options(service *s);
rpc_server_options admin_server_options(service *s);

/* The Admin service on a TCP port of its own, behind a token: `serve --admin`. */

/* Refuses an address that could not work, before the long part of a start. */
bool admin_port_check(const char *address, const network_address *predictor, error *err);

/* Serves at once, and notes the address in the service. Borrows the token. */
rpc_server *admin_port_start(service *s, const char *address, const rpc_token *secret, error *err);
