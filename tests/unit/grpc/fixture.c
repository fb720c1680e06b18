#include "tests/unit/grpc/fixture.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/memory.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <unistd.h>

typedef struct {
    work_item item;
    rpc_call *call;
    const Clickd__V1__Feedback *request;
} deferred_call;

static void count(fixture *f, unsigned *counter) {
    monitor_enter(&f->lock);
    ++*counter;
    monitor_notify(&f->lock);
    monitor_leave(&f->lock);
}

static void score(rpc_call *call, const predict_request *request) {
    error err;
    predict_response response = CLICKD__V1__PREDICT_RESPONSE__INIT;
    response.step = rpc_call_worker(call);
    response.n_scores = request->rows;
    response.scores = arena_allocate(rpc_call_memory(call), request->rows, sizeof(float), &err);
    if (!response.scores) {
        rpc_fail(call, &err);
        return;
    }
    for (unsigned i = 0; i < request->rows; i++)
        response.scores[i] = (float)i;
    rpc_reply(call, &response.base);
}

static void wait_at_gate(fixture *f) {
    count(f, &f->blocked);
    monitor_enter(&f->lock);
    while (!f->gate_open)
        monitor_wait(&f->lock);
    monitor_leave(&f->lock);
}

static void on_predict(void *context, rpc_call *call, const ProtobufCMessage *message) {
    fixture *f = context;
    const predict_request *request = (const predict_request *)message;
    count(f, &f->handled);
    if (strcmp(request->model, "block") == 0)
        wait_at_gate(f);
    if (strcmp(request->model, "fail") == 0) {
        error err;
        error_set(&err, (error_kind)request->rows, "row %u: 100%% na\xc3\xafve", request->rows);
        rpc_fail(call, &err);
    } else if (strcmp(request->model, "hold") == 0) {
        f->held_call = call;
        f->held_request = request;
        count(f, &f->held);
    } else {
        score(call, request);
    }
}

static void answer_feedback(void *context, work_item *items) {
    (void)context;
    while (items) {
        deferred_call deferred = *(deferred_call *)items;
        items = items->next;
        Clickd__V1__FeedbackResponse response = CLICKD__V1__FEEDBACK_RESPONSE__INIT;
        response.accepted = deferred.request->rows;
        span bytes = rpc_call_bytes(deferred.call);
        response.duplicates = (uint32_t)hash_bytes(bytes.data, bytes.size);
        rpc_reply(deferred.call, &response.base);
    }
}

static void on_feedback(void *context, rpc_call *call, const ProtobufCMessage *request) {
    fixture *f = context;
    error err;
    deferred_call *deferred = arena_allocate(rpc_call_memory(call), 1, sizeof *deferred, &err);
    if (deferred)
        *deferred = (deferred_call){.call = call, .request = (const Clickd__V1__Feedback *)request};
    if (!deferred || !work_queue_push(f->feedback, &deferred->item, &err))
        rpc_fail(call, &err);
}

static void on_end(void *context, size_t method, const error *failure, double seconds) {
    (void)seconds;
    fixture *f = context;
    count(f, failure ? &f->failures[method] : &f->replies[method]);
}

static void fixture_free(fixture *f) {
    work_queue_stop(f->feedback);
    monitor_destroy(&f->lock);
    free(f);
}

static fixture *try_with(const char *address, unsigned workers, const rpc_token *token,
                         error *err) {
    static const rpc_method methods[] = {
        {PREDICTOR, "Predict", .handle = on_predict, .tokens = 1},
        {PREDICTOR, "SendFeedback", .handle = on_feedback},
    };
    fixture *f = memory_zeroed(1, sizeof *f, err);
    if (!f)
        fail_msg("%s", err->message);
    monitor_init(&f->lock);
    f->feedback = work_queue_start("feedback", 1, answer_feedback, NULL, err);
    assert_non_null(f->feedback);
    rpc_server_options options = {address,           workers, methods,
                                  COUNT_OF(methods), on_end,  .context = f};
    options.tokens.items[0] = token;
    f->server = rpc_server_start(&options, err);
    if (!f->server) {
        fixture_free(f);
        return NULL;
    }
    f->port = rpc_server_port(f->server);
    if (f->port)
        snprintf(f->address, sizeof f->address, "127.0.0.1:%d", f->port);
    else
        snprintf(f->address, sizeof f->address, "%s", address);
    return f;
}

fixture *fixture_try(const char *address, unsigned workers, error *err) {
    return try_with(address, workers, NULL, err);
}

fixture *fixture_start_guarded(unsigned workers) {
    static const rpc_token token = {FIXTURE_TOKEN};
    error err;
    fixture *f = try_with(ANY_PORT, workers, &token, &err);
    assert_ok(f);
    return f;
}

fixture *fixture_start(const char *address, unsigned workers) {
    error err;
    fixture *f = fixture_try(address, workers, &err);
    assert_ok(f);
    return f;
}

static void *stop_server(void *context) {
    fixture *f = context;
    rpc_server_stop(f->server, f->grace_seconds);
    atomic_store(&f->stopped, true);
    return NULL;
}

static bool is_listening(int port) {
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)port),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int probe = socket(AF_INET, SOCK_STREAM, 0);
    bool connected = connect(probe, (struct sockaddr *)&address, sizeof address) == 0;
    close(probe);
    return connected;
}

void fixture_begin_stop(fixture *f, double grace_seconds) {
    error err;
    f->grace_seconds = grace_seconds;
    assert_ok(thread_start(&f->stopper, "stopper", stop_server, f, &err));
    while (is_listening(f->port))
        clock_sleep(0.005);
}

void fixture_end(fixture *f) {
    if (f->stopper.running)
        thread_join(&f->stopper);
    else
        rpc_server_stop(f->server, ENDLESS_SECONDS);
    fixture_free(f);
}

void fixture_await(fixture *f, const unsigned *counter, unsigned value) {
    monitor_enter(&f->lock);
    while (*counter < value)
        monitor_wait(&f->lock);
    monitor_leave(&f->lock);
}

void fixture_open_gate(fixture *f) {
    monitor_enter(&f->lock);
    f->gate_open = true;
    monitor_notify(&f->lock);
    monitor_leave(&f->lock);
}

void fixture_answer_held(fixture *f) {
    assert_string_equal(f->held_request->model, "hold");
    score(f->held_call, f->held_request);
}

rpc_client *client_of(const char *address) {
    error err;
    rpc_client *client = rpc_client_create(address, &err);
    assert_ok(client);
    return client;
}

predict_request request_of(const char *model, unsigned rows) {
    predict_request request = CLICKD__V1__PREDICT_REQUEST__INIT;
    request.model = (char *)model;
    request.rows = rows;
    return request;
}

bool predicts(rpc_client *client, const char *model, unsigned rows, error *err) {
    arena memory = {0};
    predict_request request = request_of(model, rows);
    const predict_response *response = (predict_response *)rpc_client_call(
        client, PREDICTOR, "Predict", &request.base, 0, &memory, err);
    bool ok = response && (response->n_scores == rows || fail(err, ERROR_FAILED, "wrong count"));
    for (unsigned i = 0; ok && i < rows; i++)
        ok = response->scores[i] == (float)i || fail(err, ERROR_FAILED, "wrong score %u", i);
    arena_free(&memory);
    return ok;
}
