/* A client for what rpc_client will not do: arbitrary bytes, streams, cancelling, and several calls
 * at once on one connection. Each function blocks for its own step only. */
#pragma once

#include "tests/unit/check.h"

#include "daemon/net/grpc/core.h"

typedef struct {
    grpc_channel *channel;
    grpc_completion_queue *queue;
    arena memory;
    bool sends_token;
} raw_client;

typedef struct {
    raw_client *client;
    grpc_call *core;
    bool has_headers;
} raw_call;

raw_client raw_connect(const char *address);
void raw_disconnect(raw_client *client);

raw_call raw_start(raw_client *client, const char *path, double timeout_seconds);
void raw_send_bytes(raw_call *call, span bytes);
void raw_send(raw_call *call, const ProtobufCMessage *message);
void raw_close_sending(raw_call *call);

/* The next response, valid until the client disconnects, or NULL if there are no more. */
void *raw_receive(raw_call *call, const ProtobufCMessageDescriptor *type);

/* Waits for the status, and frees the call. Responses must have been received. */
grpc_status_code raw_finish(raw_call *call);

/* Starts a Predict call of the fixture's server, and sends its request. */
raw_call raw_predict(raw_client *client, const char *model, double timeout_seconds);

/* A whole call that is expected to bring no response. */
grpc_status_code raw_status_of(raw_client *client, const char *path, span request);

/* Sends Predict a request one byte over the limit. The core refuses it without a worker, so this
 * also waits until the server has read all that was sent before. With a token it goes to
 * SendFeedback, since a guarded method needs a worker. */
grpc_status_code raw_send_oversize(raw_client *client);
