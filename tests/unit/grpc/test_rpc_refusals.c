/* Requests that must not reach a handler, and the limits on size. */
#include "tests/unit/grpc/fixture.h"

#include "base/memory.h"
#include "protos/message.h"
#include "tests/unit/grpc/raw_client.h"

static span repeated(span head, span unit, size_t times, arena *memory) {
    error err;
    char *bytes = arena_allocate(memory, head.size + unit.size * times, 1, &err);
    assert_ok(bytes);
    char *end = mempcpy(bytes, head.data, head.size);
    for (size_t i = 0; i < times; i++)
        end = mempcpy(end, unit.data, unit.size);
    return (span){bytes, (size_t)(end - bytes)};
}

/* Checks that the server still serves, and that nothing else got through. */
static void end_untouched(fixture *f, raw_client *raw) {
    error err;
    rpc_client *client = client_of(f->address);
    assert_ok(predicts(client, "", 2, &err));
    assert_int_equal(f->handled, 1);
    rpc_client_destroy(client);
    raw_disconnect(raw);
    fixture_end(f);
}

TEST(undecodable_bytes_are_invalid_and_observed) {
    fixture *f = fixture_start(ANY_PORT, 1);
    raw_client raw = raw_connect(f->address);
    const char *cases[] = {"\xff\xff\xff", "\x22\x7f short", "\x22\x03\x12\x01\x01", "{}"};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(raw_status_of(&raw, PREDICT_PATH, span_of(cases[i])),
                         GRPC_STATUS_INVALID_ARGUMENT);
    assert_int_equal(f->failures[0], COUNT_OF(cases));
    end_untouched(f, &raw);
}

TEST(a_call_without_a_request_is_invalid) {
    fixture *f = fixture_start(ANY_PORT, 1);
    raw_client raw = raw_connect(f->address);
    raw_call call = raw_start(&raw, PREDICT_PATH, ENDLESS_SECONDS);
    raw_close_sending(&call);
    assert_int_equal(raw_finish(&call), GRPC_STATUS_INVALID_ARGUMENT);
    end_untouched(f, &raw);
}

TEST(unknown_methods_are_unimplemented) {
    fixture *f = fixture_start(ANY_PORT, 1);
    raw_client raw = raw_connect(f->address);
    const char *paths[] = {"/clickd.v1.Predictor/Describe", "/clickd.v1.Admin/Status", "/x"};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        assert_int_equal(raw_status_of(&raw, paths[i], span_of("")), GRPC_STATUS_UNIMPLEMENTED);
    end_untouched(f, &raw);
}

TEST(the_server_refuses_an_oversize_request) {
    fixture *f = fixture_start(ANY_PORT, 1);
    raw_client raw = raw_connect(f->address);
    assert_int_equal(raw_send_oversize(&raw), GRPC_STATUS_RESOURCE_EXHAUSTED);
    end_untouched(f, &raw);
}

TEST(oversize_messages_are_invalid_for_our_client) {
    error err;
    arena memory = {0};
    fixture *f = fixture_start(ANY_PORT, 1);
    rpc_client *client = client_of(f->address);
    span name = repeated(span_of(""), span_of("x"), RPC_LARGEST_MESSAGE, &memory);
    char *model = arena_copy(&memory, name, &err);
    assert_ok(model);
    assert_fails_with(predicts(client, model, 1, &err), "PredictRequest of 16777223 bytes");
    assert_int_equal(err.kind, ERROR_INVALID);
    assert_fails_with(predicts(client, "", RPC_LARGEST_MESSAGE / 4, &err), "PredictResponse of");
    assert_int_equal(err.kind, ERROR_INVALID);
    rpc_client_destroy(client);
    fixture_end(f);
    arena_free(&memory);
}

TEST(a_request_that_unpacks_to_far_more_is_invalid) {
    fixture *f = fixture_start(ANY_PORT, 1);
    raw_client raw = raw_connect(f->address);
    span empty_columns = repeated(span_of(""), (span){"\x22\x00", 2}, 3 << 20, &raw.memory);
    assert_int_equal(raw_status_of(&raw, PREDICT_PATH, empty_columns),
                     GRPC_STATUS_INVALID_ARGUMENT);
    end_untouched(f, &raw);
}

TEST(the_largest_request_of_ordinary_tokens_is_served) {
    fixture *f = fixture_start(ANY_PORT, 1);
    raw_client raw = raw_connect(f->address);
    /* One column of 16,777,210 bytes. */
    span request = repeated(span_of("\x22\xfa\xff\xff\x07"), span_of("\x1a\x08token123"), 1677721,
                            &raw.memory);
    raw_call call = raw_start(&raw, PREDICT_PATH, ENDLESS_SECONDS);
    raw_send_bytes(&call, request);
    assert_non_null(raw_receive(&call, &clickd__v1__predict_response__descriptor));
    assert_int_equal(raw_finish(&call), GRPC_STATUS_OK);
    raw_disconnect(&raw);
    fixture_end(f);
}

TEST(unpacking_fails_cleanly_at_each_allocation) {
    span bytes = span_of("\x0a\x01m\x22\x0a\x0a\x01n\x1a\x01t\x2a\x02\x01\x02\x78\x01");
    bool unpacked = false;
    size_t limit = 1;
    for (; !unpacked; limit += 8) {
        error err;
        arena memory = {.limit = limit};
        unpacked = message_unpack(&clickd__v1__predict_request__descriptor, bytes, &memory, &err);
        if (!unpacked) {
            assert_int_equal(err.kind, ERROR_INVALID);
            assert_non_null(strstr(err.message, "needs more than"));
        }
        arena_free(&memory);
    }
    assert_true(limit > sizeof(predict_request));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(undecodable_bytes_are_invalid_and_observed),
        cmocka_unit_test(a_call_without_a_request_is_invalid),
        cmocka_unit_test(unknown_methods_are_unimplemented),
        cmocka_unit_test(the_server_refuses_an_oversize_request),
        cmocka_unit_test(oversize_messages_are_invalid_for_our_client),
        cmocka_unit_test(a_request_that_unpacks_to_far_more_is_invalid),
        cmocka_unit_test(the_largest_request_of_ordinary_tokens_is_served),
        cmocka_unit_test(unpacking_fails_cleanly_at_each_allocation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
