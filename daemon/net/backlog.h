/* Load shedding: its one rule, and a backlog that applies it to the calls that wait for a worker.
 * Times are in seconds, and the caller brings the clock. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <sys/queue.h>

/* While no more calls than this wait, none is shed: a caller with a small pool of threads cannot
 * overload anyone. */
enum { CALLS_NEVER_SHED = 32 };

extern const error overloaded;

typedef struct {
    double arrived, deadline; /* the deadline is infinite if the client has set none */
} call_times;

typedef enum { CALL_KEPT, CALL_PAST_DEADLINE, CALL_SHED_IN_OVERLOAD } call_fate;

/* What becomes of the oldest of `waiting` calls, if calls may wait for `patience`. */
static inline call_fate call_fate_at(double now, call_times oldest, size_t waiting,
                                     double patience) {
    if (waiting > CALLS_NEVER_SHED && now - oldest.arrived > patience)
        return CALL_SHED_IN_OVERLOAD;
    return now >= oldest.deadline ? CALL_PAST_DEADLINE : CALL_KEPT;
}

/* The first member of a caller's own struct. */
typedef struct waiting_call {
    TAILQ_ENTRY(waiting_call) link;
    call_times times;
    size_t bytes;
} waiting_call;

/* Calls are served in order until one has waited too long. That is overload, in which serving the
 * oldest would make every reply late; so the newest go first, and the rest are shed early. */
typedef struct {
    TAILQ_HEAD(waiting_calls, waiting_call) calls;
    size_t count, bytes;
    double longest_wait, overloaded_until;
} backlog;

/* The backlog may not move afterwards. */
void backlog_init(backlog *b, double longest_wait);
void backlog_add(backlog *b, waiting_call *call);

/* Each takes a call out, or returns NULL. Ask for those to shed first. */
waiting_call *backlog_take_shed(backlog *b, double now);
waiting_call *backlog_take_next(backlog *b, double now);
