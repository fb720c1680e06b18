#include "daemon/net/grpc/core.h"

#include "base/log.h"
#include "base/memory.h"
#include "daemon/net/grpc/server.h"
#include "protos/message.h"

#include <math.h>

/* Longer waits are endless, so that microseconds cannot overflow. */
static const double LONGEST_WAIT_SECONDS = 1e9;

gpr_timespec core_deadline_in(double seconds) {
    if (!(seconds < LONGEST_WAIT_SECONDS))
        return core_never();
    int64_t micros = seconds > 0 ? (int64_t)(seconds * 1e6) : 0;
    return gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC), gpr_time_from_micros(micros, GPR_TIMESPAN));
}

double core_seconds_until(gpr_timespec deadline) {
    if (deadline.tv_sec == INT64_MAX)
        return INFINITY;
    return gpr_timespec_to_micros(gpr_time_sub(deadline, gpr_now(deadline.clock_type))) / 1e6;
}

void core_require(grpc_call_error result) {
    if (result == GRPC_CALL_OK)
        return;
    log_warning("a bug in the use of gRPC: %s", grpc_call_error_to_string(result));
    abort();
}

void core_queue_destroy(grpc_completion_queue *queue) {
    grpc_completion_queue_shutdown(queue);
    while (grpc_completion_queue_next(queue, core_never(), NULL).type != GRPC_QUEUE_SHUTDOWN)
        continue;
    grpc_completion_queue_destroy(queue);
}

const ProtobufCMethodDescriptor *core_find_method(const ProtobufCServiceDescriptor *service,
                                                  const char *name, arena *memory,
                                                  const char **path, error *err) {
    const ProtobufCMethodDescriptor *method =
        protobuf_c_service_descriptor_get_method_by_name(service, name);
    if (!method) {
        error_set(err, ERROR_USAGE, "%s has no method %s", service->name, name);
        return NULL;
    }
    *path = arena_format(memory, err, "/%s/%s", service->name, name);
    return *path ? method : NULL;
}

grpc_byte_buffer *core_pack(const ProtobufCMessage *message, error *err) {
    size_t size = protobuf_c_message_get_packed_size(message);
    if (size > RPC_LARGEST_MESSAGE) {
        error_set(err, ERROR_INVALID, "a %s of %zu bytes is over the limit of %d; send fewer rows",
                  message->descriptor->name, size, RPC_LARGEST_MESSAGE);
        return NULL;
    }
    /* The message is packed into the core's own memory, since a connection may still hold it after
     * a cancelled call ends. */
    grpc_slice slice = grpc_slice_malloc(size);
    protobuf_c_message_pack(message, GRPC_SLICE_START_PTR(slice));
    grpc_byte_buffer *buffer = grpc_raw_byte_buffer_create(&slice, 1);
    grpc_slice_unref(slice);
    return buffer;
}

static bool join_pieces(const grpc_slice_buffer *pieces, arena *memory, span *bytes, error *err) {
    if (pieces->count == 1) {
        *bytes = core_span(&pieces->slices[0]);
        return true;
    }
    char *joined = arena_allocate(memory, pieces->length, 1, err);
    if (!joined)
        return false;
    *bytes = (span){joined, pieces->length};
    for (size_t i = 0; i < pieces->count; i++) {
        span piece = core_span(&pieces->slices[i]);
        joined = mempcpy(joined, piece.data, piece.size);
    }
    return true;
}

bool core_view(grpc_byte_buffer *buffer, arena *memory, span *bytes, error *err) {
    return join_pieces(&buffer->data.raw.slice_buffer, memory, bytes, err) &&
           (buffer->data.raw.compression == GRPC_COMPRESS_NONE ||
            inflate_message(bytes, RPC_LARGEST_MESSAGE, memory, err));
}

ProtobufCMessage *core_unpack(const ProtobufCMessageDescriptor *type, grpc_byte_buffer *buffer,
                              arena *memory, error *err) {
    span bytes;
    return core_view(buffer, memory, &bytes, err) ? message_unpack(type, bytes, memory, err) : NULL;
}

grpc_status_code core_status_of(error_kind kind) {
    switch (kind) {
    case ERROR_USAGE:
    case ERROR_INVALID:
        return GRPC_STATUS_INVALID_ARGUMENT;
    case ERROR_NOT_FOUND:
        return GRPC_STATUS_NOT_FOUND;
    case ERROR_EXHAUSTED:
        return GRPC_STATUS_RESOURCE_EXHAUSTED;
    case ERROR_UNAVAILABLE:
        return GRPC_STATUS_UNAVAILABLE;
    case ERROR_PRECONDITION:
        return GRPC_STATUS_FAILED_PRECONDITION;
    case ERROR_FAILED:
        break;
    }
    return GRPC_STATUS_INTERNAL;
}

error_kind core_kind_of(grpc_status_code status) {
    switch (status) {
    case GRPC_STATUS_INVALID_ARGUMENT:
        return ERROR_INVALID;
    case GRPC_STATUS_NOT_FOUND:
        return ERROR_NOT_FOUND;
    case GRPC_STATUS_RESOURCE_EXHAUSTED:
        return ERROR_EXHAUSTED;
    case GRPC_STATUS_UNAVAILABLE:
    case GRPC_STATUS_DEADLINE_EXCEEDED:
    case GRPC_STATUS_CANCELLED: /* by a server that is stopping */
        return ERROR_UNAVAILABLE;
    case GRPC_STATUS_FAILED_PRECONDITION:
        return ERROR_PRECONDITION;
    default:
        return ERROR_FAILED;
    }
}

static grpc_op status_op(grpc_status_code status, grpc_slice *reason) {
    /* The core reads a trailer until the batch completes, and never writes to it. */
    static const grpc_metadata trailer = {
        .key.data.inlined = {sizeof CORE_FAILURE_TRAILER - 1, CORE_FAILURE_TRAILER},
        .value.data.inlined = {1, "1"},
    };
    grpc_op op = {.op = GRPC_OP_SEND_STATUS_FROM_SERVER, .data.send_status_from_server = {0}};
    op.data.send_status_from_server.status = status;
    if (status != GRPC_STATUS_OK) {
        op.data.send_status_from_server.status_details = reason;
        op.data.send_status_from_server.trailing_metadata = (grpc_metadata *)&trailer;
        op.data.send_status_from_server.trailing_metadata_count = 1;
    }
    return op;
}

void core_send(grpc_call *call, const core_output *output, void *tag) {
    grpc_slice reason =
        output->reason ? grpc_slice_from_copied_string(output->reason) : grpc_empty_slice();
    grpc_op ops[4];
    size_t count = 0;
    if (output->opens)
        ops[count++] = (grpc_op){.op = GRPC_OP_SEND_INITIAL_METADATA};
    if (output->message)
        ops[count++] = (grpc_op){.op = GRPC_OP_SEND_MESSAGE,
                                 .data.send_message.send_message = output->message};
    if (output->closes)
        ops[count++] = status_op(output->status, &reason);
    if (output->cancelled)
        ops[count++] = (grpc_op){.op = GRPC_OP_RECV_CLOSE_ON_SERVER,
                                 .data.recv_close_on_server.cancelled = output->cancelled};
    core_require(grpc_call_start_batch(call, ops, count, tag, NULL));
    grpc_slice_unref(reason);
}

grpc_channel *core_open_channel(const char *uri, const rpc_tls *tls, grpc_arg *settings,
                                size_t count) {
    grpc_ssl_pem_key_cert_pair identity = {tls ? tls->key : NULL, tls ? tls->certificates : NULL};
    grpc_channel_credentials *credentials =
        tls ? grpc_ssl_credentials_create(tls->authorities, tls->key ? &identity : NULL, NULL, NULL)
            : grpc_insecure_credentials_create();
    grpc_channel *channel =
        grpc_channel_create(uri, credentials, &(grpc_channel_args){count, settings});
    grpc_channel_credentials_release(credentials);
    return channel;
}

void core_exchange_start(core_exchange *x, grpc_metadata *header, void *tag) {
    grpc_metadata_array_init(&x->headers);
    grpc_metadata_array_init(&x->trailers);
    grpc_op ops[] = {
        {.op = GRPC_OP_SEND_INITIAL_METADATA,
         .data.send_initial_metadata = {.count = header ? 1 : 0, .metadata = header}},
        {.op = GRPC_OP_SEND_MESSAGE, .data.send_message = {x->request}},
        {.op = GRPC_OP_SEND_CLOSE_FROM_CLIENT},
        {.op = GRPC_OP_RECV_INITIAL_METADATA, .data.recv_initial_metadata = {&x->headers}},
        {.op = GRPC_OP_RECV_MESSAGE, .data.recv_message = {&x->response}},
        {.op = GRPC_OP_RECV_STATUS_ON_CLIENT,
         .data.recv_status_on_client = {&x->trailers, &x->status, &x->reason, NULL}},
    };
    core_require(grpc_call_start_batch(x->call, ops, COUNT_OF(ops), tag, NULL));
}

void core_exchange_release(core_exchange *x) {
    grpc_byte_buffer_destroy(x->request);
    grpc_byte_buffer_destroy(x->response);
    grpc_metadata_array_destroy(&x->headers);
    grpc_metadata_array_destroy(&x->trailers);
    grpc_slice_unref(x->reason);
    grpc_call_unref(x->call);
}
