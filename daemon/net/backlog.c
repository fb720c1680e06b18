#include "daemon/net/backlog.h"

#include <assert.h>
#include <math.h>

enum { MOST_BYTES = 64 << 20, MOST_CALLS = 16384 };

/* In overload, a call may wait only this share of the usual time. */
#define OVERLOAD_SHARE 0.1
#define OVERLOAD_LASTS_SECONDS 0.1

const error overloaded =
    ERROR_OF(ERROR_EXHAUSTED, "the daemon is overloaded; retry on another, or send fewer requests");

void backlog_init(backlog *b, double longest_wait) {
    *b = (backlog){.longest_wait = longest_wait};
    TAILQ_INIT(&b->calls);
}

void backlog_add(backlog *b, waiting_call *call) {
    TAILQ_INSERT_TAIL(&b->calls, call, link);
    b->count++;
    b->bytes += call->bytes;
}

static waiting_call *take(backlog *b, waiting_call *call) {
    if (!call)
        return NULL;
    assert(b->count > 0 && b->bytes >= call->bytes);
    TAILQ_REMOVE(&b->calls, call, link);
    b->count--;
    b->bytes -= call->bytes;
    return call;
}

static double patience_at(const backlog *b, double now) {
    if (b->bytes > MOST_BYTES || b->count > MOST_CALLS)
        return -INFINITY;
    return b->longest_wait * (now < b->overloaded_until ? OVERLOAD_SHARE : 1);
}

waiting_call *backlog_take_shed(backlog *b, double now) {
    assert((b->count == 0) == TAILQ_EMPTY(&b->calls));
    waiting_call *oldest = TAILQ_FIRST(&b->calls);
    call_fate fate =
        oldest ? call_fate_at(now, oldest->times, b->count, patience_at(b, now)) : CALL_KEPT;
    if (fate == CALL_SHED_IN_OVERLOAD)
        b->overloaded_until = now + OVERLOAD_LASTS_SECONDS;
    return fate == CALL_KEPT ? NULL : take(b, oldest);
}

waiting_call *backlog_take_next(backlog *b, double now) {
    bool newest_first = now < b->overloaded_until;
    return take(b, newest_first ? TAILQ_LAST(&b->calls, waiting_calls) : TAILQ_FIRST(&b->calls));
}
