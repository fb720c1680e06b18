/* The calls that wait for one worker, and which of them to serve or to shed. It has no clock.
 *
 * They are served in order until one has waited too long. That is overload, in which serving the
 * oldest would make every reply late; so the newest go first, and the rest are shed early. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <sys/queue.h>

/* So few are never shed, since a caller with a small pool of threads cannot overload anyone. */
enum { CALLS_NEVER_SHED = 32 };

extern const error overloaded;

/* The first member of a caller's own struct. Times are in seconds. */
typedef struct waiting_call {
    TAILQ_ENTRY(waiting_call) link;
    double arrived, deadline;
    size_t bytes;
} waiting_call;

typedef struct {
    TAILQ_HEAD(waiting_calls, waiting_call) calls;
    size_t count, bytes;
    double longest_wait, overloaded_until;
} backlog;

/* It may not move afterwards. */
void backlog_init(backlog *b, double longest_wait);
void backlog_add(backlog *b, waiting_call *call);

/* Each takes a call out, or returns NULL. Ask for those to shed first. */
waiting_call *backlog_take_shed(backlog *b, double now);
waiting_call *backlog_take_next(backlog *b, double now);
