#include "daemon/redis/link.h"

#include "base/memory.h"
#include "daemon/redis/arguments.h"

#include <hiredis/adapters/libevent.h>
#include <hiredis/async.h>
#include <math.h>

#define FIRST_RETRY_SECONDS 0.1
#define LAST_RETRY_SECONDS 2.0

/* hiredis 0.14 has no time-outs for asynchronous calls, so the link watches for silence itself. */
#define SILENCE_SECONDS 10.0

struct redis_link {
    event_loop *loop;
    const redis_url *url;
    redis_link_hooks hooks;
    redisAsyncContext *connection;
    size_t unanswered;
    timer retry, silence;
    double retry_seconds;
    bool greeted;
};

/* A connection that is being given up forgets its link, which mutes its remaining callbacks. */
static redisAsyncContext *detach(redis_link *link) {
    redisAsyncContext *connection = link->connection;
    if (connection)
        connection->data = NULL;
    link->connection = NULL;
    return connection;
}

static void report_loss(redis_link *link, const char *cause) {
    error err;
    error_set(&err, ERROR_UNAVAILABLE, "%s: %.*s", link->url->shown, redis_error_shown_size(cause),
              cause);
    timer_cancel(&link->silence);
    timer_set(&link->retry, link->retry_seconds);
    link->retry_seconds = fmin(2 * link->retry_seconds, LAST_RETRY_SECONDS);
    link->hooks.lost(link->hooks.context, &err);
}

void redis_link_drop(redis_link *link, const char *cause) {
    redisAsyncContext *connection = detach(link);
    if (!connection)
        return;
    report_loss(link, cause);
    redisAsyncFree(connection);
}

/* hiredis frees a connection that failed by itself. */
static void on_failure(const redisAsyncContext *connection) {
    redis_link *link = connection->data;
    if (!link)
        return;
    detach(link);
    report_loss(link, connection->errstr && connection->errstr[0] ? connection->errstr
                                                                  : "the connection was closed");
}

static void on_state_change(const redisAsyncContext *connection, int status) {
    if (status != REDIS_OK)
        on_failure(connection);
}

static void on_reply(redisAsyncContext *connection, void *answer, void *handler) {
    redis_link *link = connection->data;
    const redisReply *reply = answer;
    if (!link || !reply) {
        on_failure(connection);
        return;
    }
    if (reply->type == REDIS_REPLY_ERROR) {
        redis_link_drop(link, reply->str);
        return;
    }
    if (--link->unanswered > 0)
        timer_set(&link->silence, SILENCE_SECONDS);
    else
        timer_cancel(&link->silence);
    if (link->greeted) {
        link->retry_seconds = FIRST_RETRY_SECONDS;
        if (handler)
            ((redis_handler *)handler)(link->hooks.context, reply);
    } else if (link->unanswered == 0) {
        link->greeted = true;
        link->hooks.connected(link->hooks.context);
    }
}

void redis_link_send(redis_link *link, redis_command command, redis_handler *handle) {
    if (!link->connection)
        return;
    redis_arguments arguments = redis_arguments_of(&command);
    if (redisAsyncCommandArgv(link->connection, on_reply, (void *)handle, command.count,
                              arguments.words, arguments.sizes) != REDIS_OK)
        redis_link_drop(link, "cannot queue a command");
    else if (link->unanswered++ == 0)
        timer_set(&link->silence, SILENCE_SECONDS);
}

static void on_silence(void *context) {
    redis_link_drop(context, "no reply in time");
}

static void connect_now(void *context) {
    redis_link *link = context;
    const redis_url *url = link->url;
    redisAsyncContext *connection =
        url->socket_path ? redisAsyncConnectUnix(url->socket_path)
                         : redisAsyncConnect(url->address.host, (int)url->address.port);
    if (!connection) {
        report_loss(link, "out of memory");
        return;
    }
    link->connection = connection;
    link->unanswered = 0;
    link->greeted = false;
    connection->data = link;
    if (connection->err || redisLibeventAttach(connection, link->loop->base) != REDIS_OK) {
        redis_link_drop(link, connection->err ? connection->errstr : "out of memory");
        return;
    }
    redisAsyncSetConnectCallback(connection, on_state_change);
    redisAsyncSetDisconnectCallback(connection, on_state_change);
    redis_command greetings[MOST_GREETINGS];
    int count = redis_url_greetings(url, greetings);
    for (int i = 0; i < count; i++)
        redis_link_send(link, greetings[i], NULL);
}

redis_link *redis_link_create(event_loop *loop, const redis_url *url, redis_link_hooks hooks,
                              error *err) {
    redis_link *link = memory_zeroed(1, sizeof *link, err);
    if (!link)
        return NULL;
    *link = (redis_link){loop, url, hooks, .retry_seconds = FIRST_RETRY_SECONDS};
    if (timer_init(&link->retry, loop, connect_now, link, err) &&
        timer_init(&link->silence, loop, on_silence, link, err))
        return link;
    redis_link_destroy(link);
    return NULL;
}

void redis_link_start(redis_link *link) {
    timer_set(&link->retry, 0);
}

void redis_link_destroy(redis_link *link) {
    if (!link)
        return;
    if (link->connection)
        redisAsyncFree(detach(link));
    timer_destroy(&link->retry);
    timer_destroy(&link->silence);
    free(link);
}
