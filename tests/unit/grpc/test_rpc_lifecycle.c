/* Listening, stopping and reconnecting. */
#include "tests/unit/grpc/fixture.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"
#include "tests/unit/grpc/raw_client.h"
#include "tests/unit/other_threads.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static void assert_serves(const char *address) {
    error err;
    rpc_client *client = client_of(address);
    assert_ok(predicts(client, "", 2, &err));
    rpc_client_destroy(client);
}

/* Also checks that the failure wrote nothing to standard error. */
static void assert_cannot_listen(const char *address, const char *cause) {
    error err;
    FILE *log = tmpfile();
    assert_non_null(log);
    int standard_error = dup(STDERR_FILENO);
    dup2(fileno(log), STDERR_FILENO);
    fixture *f = fixture_try(address, 2, &err);
    dup2(standard_error, STDERR_FILENO);
    close(standard_error);
    assert_fails_with(f, cause);
    assert_non_null(strstr(err.message, address));
    assert_int_equal(lseek(fileno(log), 0, SEEK_END), 0);
    fclose(log);
}

static path_buffer new_folder(void) {
    error err;
    path_buffer folder;
    assert_ok(path_format(&folder, &err, "/tmp/clickd test%%41?#-XXXXXX"));
    assert_non_null(mkdtemp(folder.text));
    return folder;
}

TEST(a_port_in_use_is_an_error_under_any_name) {
    fixture *f = fixture_start(ANY_PORT, 1);
    char by_name[32];
    snprintf(by_name, sizeof by_name, "localhost:%d", f->port);
    assert_cannot_listen(f->address, "Address already in use");
    assert_cannot_listen(by_name, "Address already in use");
    assert_serves(f->address);
    fixture_end(f);
}

TEST(localhost_is_served_by_name_and_by_number) {
    fixture *f = fixture_start("localhost:0", 1);
    char by_name[32];
    snprintf(by_name, sizeof by_name, "localhost:%d", f->port);
    assert_serves(by_name);
    assert_serves(f->address);
    fixture_end(f);
}

TEST(malformed_addresses_are_usage_errors) {
    const char *cases[] = {"",
                           "7070",
                           ":7070",
                           "127.0.0.1",
                           "127.0.0.1:",
                           "::1:0",
                           "127.0.0.1:-1",
                           "127.0.0.1:65536",
                           "localhost:x",
                           "unix:",
                           "http://127.0.0.1:0"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        error err;
        assert_fails_with(fixture_try(cases[i], 1, &err), cases[i]);
        assert_int_equal(err.kind, ERROR_USAGE);
        assert_fails_with(rpc_client_create(cases[i], &err), cases[i]);
    }
}

TEST(a_unix_socket_serves_beside_a_port_and_is_not_taken_over) {
    path_buffer folder = new_folder();
    int descriptor = open(folder.text, O_DIRECTORY);
    char address[64];
    snprintf(address, sizeof address, "unix:/proc/self/fd/%d/admin.sock", descriptor);
    fixture *tcp = fixture_start(ANY_PORT, 1), *local = fixture_start(address, 1);
    assert_cannot_listen(address, "Address already in use");
    assert_serves(tcp->address);
    fixture_end(tcp);
    assert_serves(address);
    fixture_end(local);
    path_remove(folder.text);
    assert_cannot_listen(address, "No such file or directory");
    close(descriptor);
}

TEST(an_abandoned_unix_socket_is_replaced_but_no_other_file) {
    error err;
    path_buffer folder = new_folder(), address;
    assert_ok(path_format(&address, &err, "unix:%s/admin.sock", folder.text));
    struct sockaddr_un path = {.sun_family = AF_UNIX};
    memccpy(path.sun_path, address.text + strlen("unix:"), '\0', sizeof path.sun_path);
    assert_ok(file_replace(path.sun_path, span_of("precious"), &err));
    assert_cannot_listen(address.text, "Address already in use");
    assert_int_equal(unlink(path.sun_path), 0);

    int abandoned = socket(AF_UNIX, SOCK_STREAM, 0);
    assert_int_equal(bind(abandoned, (struct sockaddr *)&path, sizeof path), 0);
    close(abandoned);
    fixture *f = fixture_start(address.text, 1);
    assert_serves(address.text);
    fixture_end(f);
    path_remove(folder.text);
}

TEST(the_first_call_after_the_server_is_back_succeeds) {
    error err;
    char address[32];
    fixture *f = fixture_start(ANY_PORT, 1);
    snprintf(address, sizeof address, "127.0.0.1:%d", f->port);
    rpc_client *client = client_of(address);
    assert_ok(predicts(client, "", 2, &err));
    fixture_end(f); /* an idle client does not hold it up */
    for (int i = 0; i < 5; i++) {
        assert_fails_with(predicts(client, "", 2, &err), address);
        assert_int_equal(err.kind, ERROR_UNAVAILABLE);
    }
    assert_non_null(strstr(err.message, "Connection refused"));
    f = fixture_start(address, 1);
    assert_ok(predicts(client, "", 2, &err));
    rpc_client_destroy(client);
    fixture_end(f);
}

static void assert_answered(raw_call *call) {
    assert_non_null(raw_receive(call, &clickd__v1__predict_response__descriptor));
    assert_int_equal(raw_finish(call), GRPC_STATUS_OK);
}

TEST(a_call_in_flight_is_answered_within_the_grace) {
    fixture *f = fixture_start(ANY_PORT, 2);
    raw_client raw = raw_connect(f->address);
    raw_call call = raw_predict(&raw, "hold", ENDLESS_SECONDS);
    fixture_await(f, &f->held, 1);
    fixture_begin_stop(f, ENDLESS_SECONDS);
    clock_sleep(0.3); /* outlasts the linger that any stop allows */
    await_other_threads_asleep();
    fixture_answer_held(f);
    assert_answered(&call);
    fixture_end(f);
    raw_disconnect(&raw);
}

static void assert_stop_answers_waiting_calls(fixture *f, bool sends_token) {
    raw_client raw = raw_connect(f->address);
    raw.sends_token = sends_token;
    /* The core closes a connection after its last call, which resets a client that still sends. */
    raw_call calls[50], last = raw_predict(&raw, "hold", ENDLESS_SECONDS);
    fixture_await(f, &f->held, 1);
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        calls[i] = raw_predict(&raw, "block", ENDLESS_SECONDS);
    raw_send_oversize(&raw);
    fixture_begin_stop(f, ENDLESS_SECONDS);
    fixture_open_gate(f);
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        assert_answered(&calls[i]);
    fixture_answer_held(f);
    assert_answered(&last);
    raw_disconnect(&raw);
    fixture_end(f);
}

TEST(calls_that_wait_for_a_worker_are_answered_too) {
    assert_stop_answers_waiting_calls(fixture_start(ANY_PORT, 1), false);
    assert_stop_answers_waiting_calls(fixture_start_guarded(1), true);
}

TEST(a_guarded_call_whose_message_never_comes_is_cut_off_after_the_grace) {
    fixture *f = fixture_start_guarded(1);
    raw_client raw = raw_connect(f->address);
    raw.sends_token = true;
    raw_call silent = raw_start(&raw, PREDICT_PATH, ENDLESS_SECONDS);
    raw_call later = raw_predict(&raw, "", ENDLESS_SECONDS);
    assert_answered(&later);
    fixture_begin_stop(f, 0.01);
    assert_int_equal(raw_finish(&silent), GRPC_STATUS_UNAVAILABLE);
    raw_disconnect(&raw);
    fixture_end(f);
}

TEST(after_the_grace_the_client_is_cut_off_but_the_handler_is_awaited) {
    fixture *f = fixture_start(ANY_PORT, 2);
    raw_client raw = raw_connect(f->address);
    raw_call call = raw_predict(&raw, "hold", ENDLESS_SECONDS);
    fixture_await(f, &f->held, 1);
    fixture_begin_stop(f, 0.01);
    assert_int_equal(raw_finish(&call), GRPC_STATUS_UNAVAILABLE);
    raw_disconnect(&raw);
    /* The cut-off was the stop's last timed step, so now it has returned or waits for the call. */
    await_other_threads_asleep();
    assert_false(atomic_load(&f->stopped));
    fixture_answer_held(f);
    fixture_end(f);
}

TEST(a_server_can_stop_as_soon_as_it_starts) {
    for (int i = 0; i < 20; i++)
        fixture_end(fixture_start(ANY_PORT, 3));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_port_in_use_is_an_error_under_any_name),
        cmocka_unit_test(localhost_is_served_by_name_and_by_number),
        cmocka_unit_test(malformed_addresses_are_usage_errors),
        cmocka_unit_test(a_unix_socket_serves_beside_a_port_and_is_not_taken_over),
        cmocka_unit_test(an_abandoned_unix_socket_is_replaced_but_no_other_file),
        cmocka_unit_test(the_first_call_after_the_server_is_back_succeeds),
        cmocka_unit_test(a_call_in_flight_is_answered_within_the_grace),
        cmocka_unit_test(calls_that_wait_for_a_worker_are_answered_too),
        cmocka_unit_test(a_guarded_call_whose_message_never_comes_is_cut_off_after_the_grace),
        cmocka_unit_test(after_the_grace_the_client_is_cut_off_but_the_handler_is_awaited),
        cmocka_unit_test(a_server_can_stop_as_soon_as_it_starts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
