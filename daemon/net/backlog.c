#include "daemon/net/backlog.h"

enum { MOST_BYTES = 64 << 20, MOST_CALLS = 16384 };

/* Of the longest wait: how much of it is left in overload. */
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
    TAILQ_REMOVE(&b->calls, call, link);
    b->count--;
    b->bytes -= call->bytes;
    return call;
}

static bool is_excess(const backlog *b, const waiting_call *oldest, double now) {
    double patience = b->longest_wait * (now < b->overloaded_until ? OVERLOAD_SHARE : 1);
    bool is_too_many = b->bytes > MOST_BYTES || b->count > MOST_CALLS;
    return b->count > CALLS_NEVER_SHED && (is_too_many || now - oldest->arrived > patience);
}

waiting_call *backlog_take_shed(backlog *b, double now) {
    waiting_call *oldest = TAILQ_FIRST(&b->calls);
    if (!oldest || !is_excess(b, oldest, now))
        return oldest && now >= oldest->deadline ? take(b, oldest) : NULL;
    b->overloaded_until = now + OVERLOAD_LASTS_SECONDS;
    return take(b, oldest);
}

waiting_call *backlog_take_next(backlog *b, double now) {
    bool newest_first = now < b->overloaded_until;
    return take(b, newest_first ? TAILQ_LAST(&b->calls, waiting_calls) : TAILQ_FIRST(&b->calls));
}
