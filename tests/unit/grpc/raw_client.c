#include "tests/unit/grpc/raw_client.h"

#include "protos/message.h"
#include "tests/unit/grpc/fixture.h"

raw_client raw_connect(const char *address) {
    grpc_init();
    grpc_arg settings[] = {core_setting(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1),
                           core_setting(GRPC_ARG_ENABLE_HTTP_PROXY, 0),
                           core_setting(GRPC_ARG_ENABLE_RETRIES, 0)};
    grpc_channel_credentials *credentials = grpc_insecure_credentials_create();
    raw_client client = {
        .channel = grpc_channel_create(address, credentials, &(grpc_channel_args){3, settings}),
        .queue = grpc_completion_queue_create_for_next(NULL),
    };
    grpc_channel_credentials_release(credentials);
    return client;
}

void raw_disconnect(raw_client *client) {
    grpc_channel_destroy(client->channel);
    core_queue_destroy(client->queue);
    arena_free(&client->memory);
    grpc_shutdown();
}

static void run_op(raw_call *call, grpc_op op) {
    assert_int_equal(grpc_call_start_batch(call->core, &op, 1, call, NULL), GRPC_CALL_OK);
    grpc_completion_queue_next(call->client->queue, core_never(), NULL);
}

raw_call raw_start(raw_client *client, const char *path, double timeout_seconds) {
    raw_call call = {
        .client = client,
        .core = grpc_channel_create_call(client->channel, NULL, GRPC_PROPAGATE_DEFAULTS,
                                         client->queue, grpc_slice_from_static_string(path), NULL,
                                         core_deadline_in(timeout_seconds), NULL),
    };
    grpc_metadata token = {.key = grpc_slice_from_static_string(RPC_TOKEN_HEADER),
                           .value = grpc_slice_from_static_string(RPC_TOKEN_SCHEME FIXTURE_TOKEN)};
    run_op(&call, (grpc_op){.op = GRPC_OP_SEND_INITIAL_METADATA,
                            .data.send_initial_metadata = {.count = client->sends_token,
                                                           .metadata = &token},
                            .flags = GRPC_INITIAL_METADATA_WAIT_FOR_READY});
    return call;
}

void raw_send_bytes(raw_call *call, span bytes) {
    grpc_slice slice = grpc_slice_from_copied_buffer(bytes.data, bytes.size);
    grpc_byte_buffer *buffer = grpc_raw_byte_buffer_create(&slice, 1);
    run_op(call, (grpc_op){.op = GRPC_OP_SEND_MESSAGE, .data.send_message = {buffer}});
    grpc_byte_buffer_destroy(buffer);
    grpc_slice_unref(slice);
}

void raw_send(raw_call *call, const ProtobufCMessage *message) {
    error err;
    span bytes;
    assert_ok(message_pack(message, &call->client->memory, &bytes, &err));
    raw_send_bytes(call, bytes);
}

void raw_close_sending(raw_call *call) {
    run_op(call, (grpc_op){.op = GRPC_OP_SEND_CLOSE_FROM_CLIENT});
}

static void receive_headers(raw_call *call) {
    if (call->has_headers)
        return;
    grpc_metadata_array headers = {0};
    run_op(call, (grpc_op){.op = GRPC_OP_RECV_INITIAL_METADATA,
                           .data.recv_initial_metadata = {&headers}});
    grpc_metadata_array_destroy(&headers);
    call->has_headers = true;
}

void *raw_receive(raw_call *call, const ProtobufCMessageDescriptor *type) {
    receive_headers(call);
    grpc_byte_buffer *buffer = NULL;
    run_op(call, (grpc_op){.op = GRPC_OP_RECV_MESSAGE, .data.recv_message = {&buffer}});
    if (!buffer)
        return NULL;
    error err;
    ProtobufCMessage *message = core_unpack(type, buffer, &call->client->memory, &err);
    assert_ok(message);
    grpc_byte_buffer_destroy(buffer);
    return message;
}

grpc_status_code raw_finish(raw_call *call) {
    receive_headers(call);
    grpc_metadata_array trailers = {0};
    grpc_status_code status = GRPC_STATUS_UNKNOWN;
    grpc_slice reason = grpc_empty_slice();
    run_op(call, (grpc_op){.op = GRPC_OP_RECV_STATUS_ON_CLIENT,
                           .data.recv_status_on_client = {&trailers, &status, &reason, NULL}});
    grpc_metadata_array_destroy(&trailers);
    grpc_slice_unref(reason);
    grpc_call_unref(call->core);
    return status;
}

raw_call raw_predict(raw_client *client, const char *model, double timeout_seconds) {
    predict_request request = request_of(model, 3);
    raw_call call = raw_start(client, PREDICT_PATH, timeout_seconds);
    raw_send(&call, &request.base);
    raw_close_sending(&call);
    return call;
}

grpc_status_code raw_status_of(raw_client *client, const char *path, span request) {
    raw_call call = raw_start(client, path, ENDLESS_SECONDS);
    raw_send_bytes(&call, request);
    raw_close_sending(&call);
    return raw_finish(&call);
}

grpc_status_code raw_send_oversize(raw_client *client) {
    error err;
    span request = {.size = RPC_LARGEST_MESSAGE + 1};
    request.data = arena_allocate(&client->memory, request.size, 1, &err);
    assert_ok(request.data);
    return raw_status_of(
        client, client->sends_token ? "/clickd.v1.Predictor/SendFeedback" : PREDICT_PATH, request);
}
