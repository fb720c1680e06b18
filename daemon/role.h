/* What a daemon does besides answering: it learns, or it follows a learner. */
#pragma once

#include "daemon/api/service.h"
#include "daemon/daemon.h"
#include "daemon/net/event_loop.h"

/* daemon.c calls these in order. After a failure it goes on with `stop_sources`, and leaves out
 * `finish`. All but `open`, `stop` and `destroy` may be NULL. */
typedef struct role role;
struct role {
    /* Gives the service its name and its version, unless a stop signal comes first. */
    bool (*open)(role *r, error *err);
    /* Once requests are answered: starts what reads from Redis and writes to it. */
    bool (*start)(role *r, error *err);
    /* Once operators' commands are answered too. */
    bool (*start_chores)(role *r, error *err);
    /* Once no call comes any more, with the event loop still running. */
    void (*stop_sources)(role *r);
    /* Once that has stopped. */
    void (*stop)(role *r);
    bool (*finish)(role *r, error *err);
    /* Closes the version too. */
    void (*destroy)(role *r);
};

/* These borrow all they are given, and touch nothing yet. */
role *learner_role_create(service *s, const daemon_options *options, event_loop *loop, error *err);
role *replica_role_create(service *s, const daemon_options *options, error *err);
