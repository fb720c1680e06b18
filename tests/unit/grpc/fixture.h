/* A server with a toy clickd.v1.Predictor, which does what a request's `model` says:
 *
 *   ""       scores row i as i
 *   "fail"   fails with the error kind in `rows`
 *   "hold"   leaves the call to the test
 *   "block"  keeps the worker until the gate opens, then scores
 *
 * SendFeedback replies from another thread, with the request's rows and a hash of its bytes. */
#pragma once

#include "tests/unit/check.h"

#include "base/threads/thread.h"
#include "base/threads/work_queue.h"
#include "daemon/net/grpc/client.h"
#include "daemon/net/grpc/server.h"
#include "protos/clickd/v1/predictor.pb-c.h"

#include <stdatomic.h>

#define PREDICTOR (&clickd__v1__predictor__descriptor)
#define PREDICT_PATH "/clickd.v1.Predictor/Predict"
#define FIXTURE_TOKEN "secret"
#define ANY_PORT "127.0.0.1:0"

/* Longer than the test runner's time limit: a test that waits this out fails. */
enum { ENDLESS_SECONDS = 3600 };

typedef Clickd__V1__PredictRequest predict_request;
typedef Clickd__V1__PredictResponse predict_response;

typedef struct {
    rpc_server *server;
    int port;
    char address[128];
    work_queue *feedback;
    thread stopper;
    double grace_seconds;
    atomic_bool stopped; /* rpc_server_stop has returned on `stopper` */

    monitor lock; /* guards the rest */
    unsigned handled, blocked, held;
    unsigned replies[2], failures[2]; /* as observed, by method */
    bool gate_open;
    rpc_call *held_call;
    const predict_request *held_request;
} fixture;

/* NULL if the server does not start. */
fixture *fixture_try(const char *address, unsigned workers, error *err);
fixture *fixture_start(const char *address, unsigned workers);
fixture *fixture_start_guarded(unsigned workers); /* Predict needs the token */

/* Calls rpc_server_stop on another thread, and returns once the port is closed. */
void fixture_begin_stop(fixture *f, double grace_seconds);

/* Stops the server, or waits for the stop that was begun. */
void fixture_end(fixture *f);

/* Waits until one of the fixture's counters reaches the value. */
void fixture_await(fixture *f, const unsigned *counter, unsigned value);

void fixture_open_gate(fixture *f);
void fixture_answer_held(fixture *f);

rpc_client *client_of(const char *address);
predict_request request_of(const char *model, unsigned rows);

/* Whether a Predict call succeeds with the right scores. Asserts nothing, so any thread may ask. */
bool predicts(rpc_client *client, const char *model, unsigned rows, error *err);
