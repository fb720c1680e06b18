/* Calls that succeed, fail, or are abandoned by their clients. */
#include "tests/unit/grpc/fixture.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/memory.h"
#include "protos/message.h"
#include "tests/unit/grpc/raw_client.h"
#include "tests/unit/other_threads.h"

#include <stdio.h>

/* Whether feedback with a batch id of this size is answered, and was seen as it was sent. */
static bool echoes(rpc_client *client, size_t id_size, arena *memory, error *err) {
    Clickd__V1__Feedback request = CLICKD__V1__FEEDBACK__INIT;
    request.rows = (uint32_t)id_size;
    request.batch_id = (ProtobufCBinaryData){id_size, arena_allocate(memory, id_size, 1, err)};
    if (!request.batch_id.data)
        return false;
    for (size_t i = 0; i < id_size; i++)
        request.batch_id.data[i] = (uint8_t)hash_at(id_size, i);
    span sent;
    if (!message_pack(&request.base, memory, &sent, err))
        return false;
    const Clickd__V1__FeedbackResponse *response = (Clickd__V1__FeedbackResponse *)rpc_client_call(
        client, PREDICTOR, "SendFeedback", &request.base, 0, memory, err);
    return response && ((response->accepted == id_size &&
                         response->duplicates == (uint32_t)hash_bytes(sent.data, sent.size)) ||
                        fail(err, ERROR_FAILED, "wrong echo of %zu bytes", id_size));
}

TEST(replies_of_any_size_arrive_whole) {
    error err;
    fixture *f = fixture_start(ANY_PORT, 1);
    rpc_client *client = client_of(f->address);
    const unsigned sizes[] = {0, 1, 100, RPC_LARGEST_MESSAGE / 4 - 8, 3};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        assert_ok(predicts(client, "", sizes[i], &err));
    assert_int_equal(f->replies[0], COUNT_OF(sizes));
    assert_int_equal(f->failures[0] + f->replies[1], 0);
    rpc_client_destroy(client);
    fixture_end(f);
}

TEST(another_thread_sees_the_request_and_replies) {
    error err;
    arena memory = {0};
    fixture *f = fixture_start(ANY_PORT, 1);
    rpc_client *client = client_of(f->address);
    const size_t sizes[] = {0, 5, 1000, 100000, RPC_LARGEST_MESSAGE - 16, 5};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        assert_ok(echoes(client, sizes[i], &memory, &err));
    assert_int_equal(f->replies[1], COUNT_OF(sizes));
    rpc_client_destroy(client);
    fixture_end(f);
    arena_free(&memory);
}

TEST(each_error_kind_has_its_status_and_comes_back) {
    const struct {
        error_kind sent, received;
        grpc_status_code status;
    } cases[] = {
        {ERROR_FAILED, ERROR_FAILED, GRPC_STATUS_INTERNAL},
        {ERROR_USAGE, ERROR_INVALID, GRPC_STATUS_INVALID_ARGUMENT},
        {ERROR_INVALID, ERROR_INVALID, GRPC_STATUS_INVALID_ARGUMENT},
        {ERROR_NOT_FOUND, ERROR_NOT_FOUND, GRPC_STATUS_NOT_FOUND},
        {ERROR_EXHAUSTED, ERROR_EXHAUSTED, GRPC_STATUS_RESOURCE_EXHAUSTED},
        {ERROR_UNAVAILABLE, ERROR_UNAVAILABLE, GRPC_STATUS_UNAVAILABLE},
        {ERROR_PRECONDITION, ERROR_PRECONDITION, GRPC_STATUS_FAILED_PRECONDITION},
    };
    fixture *f = fixture_start(ANY_PORT, 1);
    rpc_client *client = client_of(f->address);
    raw_client raw = raw_connect(f->address);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        error err;
        char message[64];
        snprintf(message, sizeof message, "row %u: 100%% na\xc3\xafve", cases[i].sent);
        assert_false(predicts(client, "fail", cases[i].sent, &err));
        assert_int_equal(err.kind, cases[i].received);
        assert_string_equal(err.message, message);

        span bytes;
        predict_request request = request_of("fail", cases[i].sent);
        assert_ok(message_pack(&request.base, &raw.memory, &bytes, &err));
        assert_int_equal(raw_status_of(&raw, PREDICT_PATH, bytes), cases[i].status);
    }
    assert_int_equal(f->failures[0], 2 * COUNT_OF(cases));
    raw_disconnect(&raw);
    rpc_client_destroy(client);
    fixture_end(f);
}

TEST(a_call_without_a_reply_times_out) {
    error err;
    arena memory = {0};
    fixture *f = fixture_start(ANY_PORT, 1);
    rpc_client *client = client_of(f->address);
    predict_request request = request_of("hold", 3);
    /* On a slow machine the time may run out before the handler has the call. */
    for (unsigned tenths = 1; f->held == 0; tenths *= 2) {
        assert_fails_with(rpc_client_call(client, PREDICTOR, "Predict", &request.base,
                                          tenths / 10.0, &memory, &err),
                          f->address);
        assert_int_equal(err.kind, ERROR_UNAVAILABLE);
        assert_ok(predicts(client, "", 2, &err));
    }
    fixture_answer_held(f);
    rpc_client_destroy(client);
    fixture_end(f);
    arena_free(&memory);
}

TEST(a_held_call_outlives_its_client) {
    error err;
    fixture *f = fixture_start(ANY_PORT, 1);
    raw_client raw = raw_connect(f->address);
    raw_call call = raw_predict(&raw, "hold", ENDLESS_SECONDS);
    fixture_await(f, &f->held, 1);
    grpc_call_cancel(call.core, NULL);
    assert_int_equal(raw_finish(&call), GRPC_STATUS_CANCELLED);
    raw_disconnect(&raw);

    /* These would overwrite the held request, had its call been reused. */
    rpc_client *client = client_of(f->address);
    for (unsigned i = 0; i < 20; i++)
        assert_ok(predicts(client, "other", i, &err));
    fixture_answer_held(f);
    assert_ok(predicts(client, "", 2, &err));
    rpc_client_destroy(client);
    fixture_end(f);
}

/* The late call is of another method than the one that blocks the worker. It therefore finds a free
 * slot, and reaches our code; the core itself drops a call that expires without a slot. Returns
 * false if the machine was so slow that the call may have expired before the server read it. */
static bool try_a_call_that_expires(double timeout_seconds) {
    fixture *f = fixture_start(ANY_PORT, 1);
    raw_client raw = raw_connect(f->address);
    raw_call blocker = raw_predict(&raw, "block", ENDLESS_SECONDS);
    fixture_await(f, &f->blocked, 1);
    double deadline = clock_seconds() + timeout_seconds;
    raw_call late = raw_start(&raw, "/clickd.v1.Predictor/SendFeedback", timeout_seconds);
    raw_send_bytes(&late, span_of(""));
    raw_close_sending(&late);
    raw_send_oversize(&raw); /* returns once the server has read all that came before */
    bool was_read_in_time = clock_seconds() < deadline;
    clock_sleep(timeout_seconds + 0.05); /* the server counts from when it read the call */
    assert_int_equal(raw_finish(&late), GRPC_STATUS_DEADLINE_EXCEEDED);
    fixture_open_gate(f);
    assert_non_null(raw_receive(&blocker, &clickd__v1__predict_response__descriptor));
    assert_int_equal(raw_finish(&blocker), GRPC_STATUS_OK);

    await_other_threads_asleep();
    assert_int_equal(f->replies[1], 0);
    assert_true(f->failures[1] == 1 || !was_read_in_time);
    raw_disconnect(&raw);
    fixture_end(f);
    return was_read_in_time;
}

TEST(a_call_that_expired_while_waiting_is_not_handled) {
    for (int timeout_ms = 200; !try_a_call_that_expires(timeout_ms / 1e3); timeout_ms *= 2)
        assert_true(timeout_ms < 10000);
}

TEST(calls_on_one_connection_do_not_wait_beside_an_idle_worker) {
    fixture *f = fixture_start(ANY_PORT, 2);
    raw_client raw = raw_connect(f->address);
    raw_call calls[2];
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        calls[i] = raw_predict(&raw, "block", ENDLESS_SECONDS);
    fixture_await(f, &f->blocked, 2);
    fixture_open_gate(f);
    unsigned workers_seen = 0;
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        predict_response *response =
            raw_receive(&calls[i], &clickd__v1__predict_response__descriptor);
        workers_seen |= 1u << response->step;
        assert_int_equal(raw_finish(&calls[i]), GRPC_STATUS_OK);
    }
    assert_int_equal(workers_seen, 3);
    raw_disconnect(&raw);
    fixture_end(f);
}

enum { CALLERS = 16, ROUNDS = 100 };

typedef struct {
    thread thread;
    rpc_client *client;
    unsigned index;
    bool ok;
    error err;
} caller;

static void *call_repeatedly(void *context) {
    caller *c = context;
    arena memory = {0};
    c->ok = true;
    for (unsigned i = 0; c->ok && i < ROUNDS; i++) {
        unsigned size = i * CALLERS + c->index;
        c->ok = predicts(c->client, "", size, &c->err) && echoes(c->client, size, &memory, &c->err);
    }
    arena_free(&memory);
    return NULL;
}

TEST(many_clients_each_get_their_own_replies) {
    error err;
    fixture *f = fixture_start(ANY_PORT, 2);
    caller callers[CALLERS];
    for (unsigned i = 0; i < CALLERS; i++) {
        callers[i] = (caller){.client = client_of(f->address), .index = i};
        assert_ok(thread_start(&callers[i].thread, "caller", call_repeatedly, &callers[i], &err));
    }
    for (unsigned i = 0; i < CALLERS; i++) {
        thread_join(&callers[i].thread);
        err = callers[i].err;
        assert_ok(callers[i].ok);
        rpc_client_destroy(callers[i].client);
    }
    assert_int_equal(f->replies[0], CALLERS * ROUNDS);
    assert_int_equal(f->replies[1], CALLERS * ROUNDS);
    fixture_end(f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(replies_of_any_size_arrive_whole),
        cmocka_unit_test(another_thread_sees_the_request_and_replies),
        cmocka_unit_test(each_error_kind_has_its_status_and_comes_back),
        cmocka_unit_test(a_call_without_a_reply_times_out),
        cmocka_unit_test(a_held_call_outlives_its_client),
        cmocka_unit_test(a_call_that_expired_while_waiting_is_not_handled),
        cmocka_unit_test(calls_on_one_connection_do_not_wait_beside_an_idle_worker),
        cmocka_unit_test(many_clients_each_get_their_own_replies),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
