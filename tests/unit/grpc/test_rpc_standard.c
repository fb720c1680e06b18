/* The services that every server has: health and reflection. */
#include "tests/unit/grpc/fixture.h"

#include "base/memory.h"
#include "protos/grpc/health/v1/health.pb-c.h"
#include "protos/grpc/reflection/v1/reflection.pb-c.h"
#include "protos/message.h"
#include "protos/outline.pb-c.h"
#include "tests/unit/grpc/raw_client.h"

#define HEALTH(name) GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__SERVING_STATUS__##name
#define ASKS(name) GRPC__REFLECTION__V1__SERVER_REFLECTION_REQUEST__MESSAGE_REQUEST_##name
#define TELLS(name) GRPC__REFLECTION__V1__SERVER_REFLECTION_RESPONSE__MESSAGE_RESPONSE_##name
#define REFLECTION_PATH(version)                                                                   \
    "/grpc.reflection." version ".ServerReflection/ServerReflectionInfo"

typedef Grpc__Reflection__V1__ServerReflectionResponse answer;

static raw_call ask_health(raw_client *raw, const char *path, const char *service) {
    Grpc__Health__V1__HealthCheckRequest request = GRPC__HEALTH__V1__HEALTH_CHECK_REQUEST__INIT;
    request.service = (char *)service;
    raw_call call = raw_start(raw, path, ENDLESS_SECONDS);
    raw_send(&call, &request.base);
    raw_close_sending(&call);
    return call;
}

static raw_call check(raw_client *raw, const char *service) {
    return ask_health(raw, "/grpc.health.v1.Health/Check", service);
}

static raw_call watch(raw_client *raw, const char *service) {
    return ask_health(raw, "/grpc.health.v1.Health/Watch", service);
}

static void assert_health(raw_call *call, int expected) {
    Grpc__Health__V1__HealthCheckResponse *response =
        raw_receive(call, &grpc__health__v1__health_check_response__descriptor);
    assert_non_null(response);
    assert_int_equal(response->status, expected);
}

static answer *ask(raw_call *call, int kind, const char *text) {
    Grpc__Reflection__V1__ServerReflectionRequest request =
        GRPC__REFLECTION__V1__SERVER_REFLECTION_REQUEST__INIT;
    request.message_request_case = kind;
    request.list_services = (char *)text; /* the union's strings share their place */
    raw_send(call, &request.base);
    answer *response =
        raw_receive(call, &grpc__reflection__v1__server_reflection_response__descriptor);
    assert_non_null(response);
    assert_int_equal(response->original_request->message_request_case, kind);
    return response;
}

static void assert_file(raw_call *call, int kind, const char *text, const char *name) {
    error err;
    answer *response = ask(call, kind, text);
    assert_int_equal(response->message_response_case, TELLS(FILE_DESCRIPTOR_RESPONSE));
    ProtobufCBinaryData bytes = response->file_descriptor_response->file_descriptor_proto[0];
    Outline__File *file = (Outline__File *)message_unpack(&outline__file__descriptor,
                                                          (span){(char *)bytes.data, bytes.len},
                                                          &call->client->memory, &err);
    assert_ok(file);
    assert_string_equal(file->name, name);
}

static void assert_not_found(raw_call *call, int kind, const char *text) {
    answer *response = ask(call, kind, text);
    assert_int_equal(response->message_response_case, TELLS(ERROR_RESPONSE));
    assert_int_equal(response->error_response->error_code, GRPC_STATUS_NOT_FOUND);
}

TEST(check_knows_the_server_and_its_services_only) {
    fixture *f = fixture_start(ANY_PORT, 1);
    raw_client raw = raw_connect(f->address);
    const char *served[] = {"", "clickd.v1.Predictor"};
    for (size_t i = 0; i < COUNT_OF(served); i++) {
        raw_call call = check(&raw, served[i]);
        assert_health(&call, HEALTH(SERVING));
        assert_int_equal(raw_finish(&call), GRPC_STATUS_OK);
    }
    raw_call call = check(&raw, "clickd.v1.Admin");
    assert_int_equal(raw_finish(&call), GRPC_STATUS_NOT_FOUND);
    assert_int_equal(f->replies[0] + f->replies[1] + f->failures[0] + f->failures[1], 0);
    raw_disconnect(&raw);
    fixture_end(f);
}

TEST(open_streams_hear_of_a_stop_and_do_not_hold_it_up) {
    fixture *f = fixture_start(ANY_PORT, 1);
    raw_client raw = raw_connect(f->address);
    raw_call known = watch(&raw, ""), unknown = watch(&raw, "nobody");
    assert_health(&known, HEALTH(SERVING));
    assert_health(&unknown, HEALTH(SERVICE_UNKNOWN));
    raw_call silent = raw_start(&raw, "/grpc.health.v1.Health/Watch", ENDLESS_SECONDS);
    raw_call reflection = raw_start(&raw, REFLECTION_PATH("v1"), ENDLESS_SECONDS);
    ask(&reflection, ASKS(LIST_SERVICES), "");
    fixture_begin_stop(f, ENDLESS_SECONDS);
    assert_health(&known, HEALTH(NOT_SERVING));
    assert_int_equal(raw_finish(&known), GRPC_STATUS_UNAVAILABLE);
    fixture_end(f);
    assert_int_equal(raw_finish(&reflection), GRPC_STATUS_UNAVAILABLE);
    grpc_call_unref(unknown.core);
    grpc_call_unref(silent.core);
    raw_disconnect(&raw);
}

TEST(streams_may_be_cancelled_at_any_step) {
    fixture *f = fixture_start(ANY_PORT, 2);
    raw_client raw = raw_connect(f->address);
    for (int i = 0; i < 30; i++) {
        raw_call calls[] = {watch(&raw, ""),
                            raw_start(&raw, REFLECTION_PATH("v1"), ENDLESS_SECONDS)};
        if (i % 3 >= 1)
            raw_send_bytes(&calls[1], span_of("\x3a\x01*"));
        if (i % 3 == 2)
            assert_health(&calls[0], HEALTH(SERVING));
        for (size_t j = 0; j < COUNT_OF(calls); j++) {
            grpc_call_cancel(calls[j].core, NULL);
            assert_int_equal(raw_finish(&calls[j]), GRPC_STATUS_CANCELLED);
        }
    }
    raw_disconnect(&raw);
    fixture_end(f);
}

TEST(both_versions_of_reflection_list_the_served_services) {
    const char *paths[] = {REFLECTION_PATH("v1"), REFLECTION_PATH("v1alpha")};
    const char *expected[] = {"clickd.v1.Predictor", "grpc.health.v1.Health",
                              "grpc.reflection.v1.ServerReflection",
                              "grpc.reflection.v1alpha.ServerReflection"};
    fixture *f = fixture_start(ANY_PORT, 1);
    raw_client raw = raw_connect(f->address);
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        raw_call call = raw_start(&raw, paths[i], ENDLESS_SECONDS);
        answer *response = ask(&call, ASKS(LIST_SERVICES), "");
        assert_int_equal(response->list_services_response->n_service, COUNT_OF(expected));
        for (size_t j = 0; j < COUNT_OF(expected); j++)
            assert_string_equal(response->list_services_response->service[j]->name, expected[j]);
        raw_close_sending(&call);
        assert_int_equal(raw_finish(&call), GRPC_STATUS_OK);
    }
    raw_disconnect(&raw);
    fixture_end(f);
}

TEST(reflection_finds_files_by_name_and_by_symbol) {
    const char *predictor = "clickd/v1/predictor.proto", *health = "grpc/health/v1/health.proto";
    const char *declared[][2] = {
        {"clickd.v1.Predictor", predictor},
        {"clickd.v1.Predictor.Predict", predictor},
        {"clickd.v1.Column.ids", predictor},
        {"clickd.v1.FeedbackResponse", predictor},
        {"clickd.v1.Report", "clickd/v1/admin.proto"},
        {"grpc.health.v1.HealthCheckResponse.ServingStatus", health},
    };
    const char *undeclared[] = {"", "clickd.v1", "clickd.v1.Predict", "clickd.v1.Column.id"};
    fixture *f = fixture_start(ANY_PORT, 1);
    raw_client raw = raw_connect(f->address);
    raw_call call = raw_start(&raw, REFLECTION_PATH("v1"), ENDLESS_SECONDS);
    for (size_t i = 0; i < COUNT_OF(undeclared); i++)
        assert_not_found(&call, ASKS(FILE_CONTAINING_SYMBOL), undeclared[i]);
    for (size_t i = 0; i < COUNT_OF(declared); i++)
        assert_file(&call, ASKS(FILE_CONTAINING_SYMBOL), declared[i][0], declared[i][1]);
    assert_file(&call, ASKS(FILE_BY_FILENAME), health, health);
    assert_not_found(&call, ASKS(FILE_BY_FILENAME), "outline.proto");
    answer *response = ask(&call, ASKS(ALL_EXTENSION_NUMBERS_OF_TYPE), "clickd.v1.Column");
    assert_int_equal(response->message_response_case, TELLS(ALL_EXTENSION_NUMBERS_RESPONSE));
    raw_send_bytes(&call, span_of("\xff\xff"));
    assert_int_equal(raw_finish(&call), GRPC_STATUS_INVALID_ARGUMENT);
    raw_disconnect(&raw);
    fixture_end(f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(check_knows_the_server_and_its_services_only),
        cmocka_unit_test(open_streams_hear_of_a_stop_and_do_not_hold_it_up),
        cmocka_unit_test(streams_may_be_cancelled_at_any_step),
        cmocka_unit_test(both_versions_of_reflection_list_the_served_services),
        cmocka_unit_test(reflection_finds_files_by_name_and_by_symbol),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
