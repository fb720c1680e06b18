#include "cli/client/retry.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/stop_signal.h"

#include <math.h>

#define PATIENCE_SECONDS 60.0
#define FIRST_PAUSE_SECONDS 0.05
#define LONGEST_PAUSE_SECONDS 2.0

backoff backoff_begin(void) {
    return (backoff){clock_seconds() + PATIENCE_SECONDS, FIRST_PAUSE_SECONDS};
}

/* A command makes a call for each block, and one line a minute tells enough. */
static void log_retrying(double now, const error *cause) {
    static double quiet_until;
    if (now < quiet_until)
        return;
    quiet_until = now + PATIENCE_SECONDS;
    log_warning("retrying for up to %.0f s: %s", PATIENCE_SECONDS, cause->message);
}

/* A pause has a random length, so that clients refused together do not return together. */
bool backoff_wait(backoff *b, const error *cause) {
    double now = clock_seconds(), chance = (double)(hash_entropy() >> 11) * 0x1p-53;
    if (now > b->give_up_at || stop_signal_arrived())
        return false;
    log_retrying(now, cause);
    clock_sleep(b->pause * (0.5 + chance / 2));
    b->pause = fmin(2 * b->pause, LONGEST_PAUSE_SECONDS);
    return true;
}

/* ERROR_EXHAUSTED counts as an overload: the client refuses a message that is too large itself. */
static bool rpc_may_recover(const rpc_client *client, call_turn turn, const error *err) {
    if (rpc_client_outcome(client) == RPC_NOT_CONNECTED)
        return turn == LATER_CALL;
    return err->kind == ERROR_UNAVAILABLE || err->kind == ERROR_EXHAUSTED;
}

const ProtobufCMessage *retry_rpc(rpc_client *client, const ProtobufCServiceDescriptor *service,
                                  const char *method, const ProtobufCMessage *request,
                                  double timeout_seconds, call_turn turn, arena *memory,
                                  error *err) {
    backoff b = backoff_begin();
    const ProtobufCMessage *response;
    do
        response = rpc_client_call(client, service, method, request, timeout_seconds, memory, err);
    while (!response && rpc_may_recover(client, turn, err) && backoff_wait(&b, err));
    return response;
}

static bool redis_may_recover(const redisReply *reply, call_turn turn, const error *err) {
    static const char *const passing[] = {"LOADING",    "BUSY",        "OOM",
                                          "MISCONF",    "READONLY",    "MASTERDOWN",
                                          "NOREPLICAS", "CLUSTERDOWN", "TRYAGAIN",
                                          "MOVED",      "ASK",         "ERR max number of clients"};
    for (size_t i = 0; i < COUNT_OF(passing); i++)
        if (reply_is_error(reply, passing[i]))
            return true;
    return !reply && err->kind == ERROR_UNAVAILABLE && turn == LATER_CALL;
}

bool retry_redis(redis_client *client, redis_call call, call_turn turn, error *err) {
    backoff b = backoff_begin();
    while (!redis_run(client, &call, 1, err)) {
        error_set(err, err->kind, "Redis at %s", err->message);
        if (!redis_may_recover(call.reply, turn, err) || !backoff_wait(&b, err))
            return false;
    }
    return true;
}
