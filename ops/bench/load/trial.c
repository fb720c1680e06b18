#include "ops/bench/load/trial.h"

#include "base/clock.h"
#include "base/random.h"
#include "base/stop_signal.h"
#include "base/threads/thread.h"
#include "daemon/net/grpc/raw_client.h"

#include <math.h>
#include <sys/prctl.h>

typedef struct {
    rpc_raw_client *client;
    call_records *calls;
    double start;
} trial;

/* Poisson arrivals: the gaps are exponential. */
static bool schedule(const trial_plan *plan, call_records *calls, error *err) {
    for (double due = 0;; calls->count++) {
        due -= log1p(-(double)hash_uniform(plan->seed, calls->count)) / plan->rate;
        if (due >= plan->seconds)
            return true;
        if (!array_reserve(calls, calls->count + 1, err))
            return false;
        calls->items[calls->count] = (call_record){.due = due};
    }
}

static void *receive_all(void *context) {
    trial *t = context;
    for (rpc_ending ending; rpc_raw_client_receive(t->client, &ending);) {
        call_record *call = &t->calls->items[ending.number];
        call->ended = clock_seconds() - t->start;
        call->failure = ending.failure;
    }
    return NULL;
}

/* It sleeps and does not spin, so that the core is free for the replies. */
static bool send_all(trial *t, const request_file *requests, size_t first, error *err) {
    prctl(PR_SET_TIMERSLACK, 1UL);
    for (size_t i = 0; i < t->calls->count; i++) {
        if (stop_signal_arrived()) {
            t->calls->count = i;
            break;
        }
        call_record *call = &t->calls->items[i];
        while ((call->sent = clock_seconds() - t->start) < call->due)
            clock_sleep(call->due - call->sent);
        span request = requests->list.items[(first + i) % requests->list.count];
        if (!rpc_raw_client_send(t->client, request, i, err))
            return false;
    }
    return true;
}

bool trial_run(const trial_plan *plan, const request_file *requests, call_records *calls,
               error *err) {
    trial t = {.calls = calls};
    if (schedule(plan, calls, err))
        t.client = rpc_raw_client_create(plan->address, plan->method, plan->timeout, err);
    if (!t.client)
        return false;
    thread receiver = {0};
    t.start = clock_seconds();
    bool ok = thread_start(&receiver, "load-receive", receive_all, &t, err) &&
              send_all(&t, requests, hash_mix(plan->seed) % requests->list.count, err);
    rpc_raw_client_finish(t.client);
    thread_join(&receiver);
    rpc_raw_client_destroy(t.client);
    return ok;
}
