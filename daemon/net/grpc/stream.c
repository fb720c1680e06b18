/* A stream reads a request only once the last response is out, so a client that never reads costs
 * one response. It is freed when no batch is pending; the wait for its close is one. */
#include "daemon/net/grpc/worker.h"

#include "base/memory.h"

enum { MEMORY_LIMIT = 1 << 20 };

typedef struct rpc_stream {
    LIST_ENTRY(rpc_stream) link;
    rpc_event received, sent, closed;
    unsigned pending;
    const rpc_catalog *catalog;
    const rpc_stream_method *method;
    grpc_call *core;
    grpc_byte_buffer *incoming, *outgoing;
    const ProtobufCMessage *request; /* the latest */
    arena memory;
    bool opened, sending;
    bool finished; /* a status went out, or the client is gone */
    int cancelled;
} rpc_stream;

static void start_op(rpc_stream *stream, grpc_op op, rpc_event *event) {
    stream->pending++;
    core_require(grpc_call_start_batch(stream->core, &op, 1, event, NULL));
}

static void receive(rpc_stream *stream) {
    grpc_op op = {.op = GRPC_OP_RECV_MESSAGE, .data.recv_message.recv_message = &stream->incoming};
    start_op(stream, op, &stream->received);
}

static void send_output(rpc_stream *stream, core_output output) {
    output.opens = !stream->opened;
    output.message = stream->outgoing;
    stream->opened = stream->sending = true;
    stream->finished = output.closes;
    stream->pending++;
    core_send(stream->core, &output, &stream->sent);
}

static void finish(rpc_stream *stream, grpc_status_code status, const char *reason) {
    send_output(stream, (core_output){.closes = true, .status = status, .reason = reason});
}

static bool prepare_answer(rpc_stream *stream, error *err) {
    const ProtobufCMessage *response =
        stream->method->answer(stream->catalog, stream->request, &stream->memory, err);
    stream->outgoing = response ? core_pack(response, err) : NULL;
    return stream->outgoing != NULL;
}

static void conclude(rpc_stream *stream) {
    error err;
    if (stream->method->watches && stream->request && !prepare_answer(stream, &err))
        finish(stream, core_status_of(err.kind), err.message);
    else
        finish(stream, GRPC_STATUS_UNAVAILABLE, "the server is stopping");
}

static void answer_incoming(rpc_stream *stream) {
    error err;
    arena_reset(&stream->memory);
    stream->request =
        core_unpack(stream->method->request_type, stream->incoming, &stream->memory, &err);
    if (stream->request && prepare_answer(stream, &err))
        send_output(stream, (core_output){0});
    else
        finish(stream, core_status_of(err.kind), err.message);
}

static void batch_done(rpc_stream *stream) {
    if (--stream->pending > 0)
        return;
    LIST_REMOVE(stream, link);
    grpc_call_unref(stream->core);
    arena_free(&stream->memory);
    free(stream);
}

static void on_received(void *owner, bool ok) {
    rpc_stream *stream = owner;
    if (ok && !stream->finished) {
        if (stream->incoming)
            answer_incoming(stream);
        else
            finish(stream, GRPC_STATUS_OK, NULL);
    }
    grpc_byte_buffer_destroy(stream->incoming);
    stream->incoming = NULL;
    batch_done(stream);
}

static void on_sent(void *owner, bool ok) {
    rpc_stream *stream = owner;
    grpc_byte_buffer_destroy(stream->outgoing);
    stream->outgoing = NULL;
    stream->sending = false;
    if (ok && !stream->finished) {
        if (atomic_load(&stream->catalog->stopping))
            conclude(stream);
        else if (!stream->method->watches)
            receive(stream);
    }
    batch_done(stream);
}

static void on_closed(void *owner, bool ok) {
    (void)ok; /* this wait cannot fail */
    rpc_stream *stream = owner;
    stream->finished = true;
    batch_done(stream);
}

void rpc_stream_begin(rpc_worker *worker, const rpc_stream_method *method, grpc_call *call) {
    error err;
    rpc_stream *stream = memory_zeroed(1, sizeof *stream, &err);
    if (!stream) {
        rpc_call_drop(call);
        return;
    }
    *stream = (rpc_stream){
        .received = {on_received, stream},
        .sent = {on_sent, stream},
        .closed = {on_closed, stream},
        .catalog = &worker->routes->catalog,
        .method = method,
        .core = call,
        .memory.limit = MEMORY_LIMIT,
    };
    LIST_INSERT_HEAD(&worker->streams, stream, link);
    grpc_op wait_for_close = {.op = GRPC_OP_RECV_CLOSE_ON_SERVER,
                              .data.recv_close_on_server.cancelled = &stream->cancelled};
    start_op(stream, wait_for_close, &stream->closed);
    receive(stream);
}

void rpc_streams_conclude(rpc_worker *worker) {
    for (rpc_stream *stream = LIST_FIRST(&worker->streams); stream;
         stream = LIST_NEXT(stream, link))
        if (!stream->finished && !stream->sending)
            conclude(stream);
}
