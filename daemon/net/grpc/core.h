/* The gRPC C core, and the conversions between its types and ours. Private to this folder, which
 * avoids the calls that newer cores dropped, such as their logging. */
#pragma once

#include "base/arena.h"
#include "daemon/net/tls.h"

#include <grpc/byte_buffer.h>
#include <grpc/grpc.h>
#if __has_include(<grpc/credentials.h>)
#include <grpc/credentials.h>
#else
#include <grpc/grpc_security.h>
#endif
#include <protobuf-c/protobuf-c.h>

/* A trailer on each failure that our server sends, since the core gives its own the same codes. */
#define CORE_FAILURE_TRAILER "clickd-error"

static inline grpc_arg core_setting(const char *key, int value) {
    return (grpc_arg){.type = GRPC_ARG_INTEGER, .key = (char *)key, .value.integer = value};
}

static inline gpr_timespec core_never(void) {
    return gpr_inf_future(GPR_CLOCK_MONOTONIC);
}

gpr_timespec core_deadline_in(double seconds);

/* Infinite for a deadline that never comes. */
double core_seconds_until(gpr_timespec deadline);

/* Aborts unless the core took the request. It refuses only those that break its rules of use. */
void core_require(grpc_call_error result);

/* Shuts down and frees a queue that no thread reads. */
void core_queue_destroy(grpc_completion_queue *queue);

/* "/clickd.v1.Predictor/Predict", and the method's descriptor. NULL if the service lacks it. */
const ProtobufCMethodDescriptor *core_find_method(const ProtobufCServiceDescriptor *service,
                                                  const char *name, arena *memory,
                                                  const char **path, error *err);

/* The caller destroys the buffer. Beyond RPC_LARGEST_MESSAGE, fails with ERROR_INVALID. */
grpc_byte_buffer *core_pack(const ProtobufCMessage *message, error *err);

/* Borrows from the buffer when it is in one piece, and otherwise joins the pieces in the arena. */
bool core_view(grpc_byte_buffer *buffer, arena *memory, span *bytes, error *err);

ProtobufCMessage *core_unpack(const ProtobufCMessageDescriptor *type, grpc_byte_buffer *buffer,
                              arena *memory, error *err);

static inline span core_span(const grpc_slice *slice) {
    return (span){(const char *)GRPC_SLICE_START_PTR(*slice), GRPC_SLICE_LENGTH(*slice)};
}

grpc_status_code core_status_of(error_kind kind);
error_kind core_kind_of(grpc_status_code status);

/* What a server sends in one go. Each part is optional. */
typedef struct {
    bool opens; /* nothing was sent before */
    grpc_byte_buffer *message;
    bool closes;
    grpc_status_code status;
    const char *reason; /* copied; only with a status other than OK */
    int *cancelled;     /* to complete only once the call has closed; written then */
} core_output;

/* From any thread. The tag comes back on the call's queue, also if the client is gone. */
void core_send(grpc_call *call, const core_output *output, void *tag);

/* A client's channel. `tls` may be NULL. */
grpc_channel *core_open_channel(const char *uri, const rpc_tls *tls, grpc_arg *settings,
                                size_t count);

/* All that a client's unary call sends and receives. */
typedef struct {
    grpc_call *call;
    grpc_byte_buffer *request, *response;
    grpc_metadata_array headers, trailers;
    grpc_status_code status;
    grpc_slice reason;
} core_exchange;

/* Takes over `call` and `request`, which the caller has set; the rest is zeros. The header may be
 * NULL, and is borrowed until the tag comes back on the call's queue. */
void core_exchange_start(core_exchange *x, grpc_metadata *header, void *tag);
void core_exchange_release(core_exchange *x);

/* Binds every address of this machine that the text names, or fails. `port` gets the TCP port, or 0
 * for a Unix socket. */
bool rpc_listen(grpc_server *core, const char *text, const rpc_tls *tls, int *port, error *err);

/* Replaces gzip or zlib bytes with their content, which may have `limit` bytes. */
bool inflate_message(span *bytes, size_t limit, arena *memory, error *err);
