/* A gRPC client for one unary method that sends bytes as they are, and does not wait for replies.
 * One thread may send while another receives. */
#pragma once

#include "base/error.h"
#include "base/span.h"

#include <stdint.h>

typedef struct rpc_raw_client rpc_raw_client;

/* `path` is as in "/clickd.v1.Predictor/Predict". Returns once it is connected, and fails with
 * ERROR_UNAVAILABLE if it is not within `timeout_seconds`, which also ends each call. */
rpc_raw_client *rpc_raw_client_create(const char *address, const char *path, double timeout_seconds,
                                      error *err);

/* Only once every call has been received. */
void rpc_raw_client_destroy(rpc_raw_client *client);

/* The request is borrowed until the client is destroyed. */
bool rpc_raw_client_send(rpc_raw_client *client, span request, uint64_t number, error *err);

/* Says that nothing more will be sent. */
void rpc_raw_client_finish(rpc_raw_client *client);

typedef struct {
    uint64_t number;
    const char *failure; /* the name of its status, as "UNAVAILABLE"; NULL if it got a response */
} rpc_ending;

/* Waits for any call to end. False once the client is finished and all have. */
bool rpc_raw_client_receive(rpc_raw_client *client, rpc_ending *ending);
