#include "daemon/redis/client.h"

#include "base/memory.h"
#include "daemon/redis/arguments.h"

#include <hiredis/hiredis.h>

struct redis_client {
    const redis_url *url;
    redisContext *connection;
};

static bool fail_connection(const redis_client *c, error *err) {
    return fail(err, ERROR_UNAVAILABLE, "Redis at %s: %s", c->url->shown,
                c->connection ? c->connection->errstr : "out of memory");
}

static bool open_connection(redis_client *c, error *err) {
    const struct timeval timeout = {.tv_sec = 30};
    const redis_url *url = c->url;
    c->connection = url->socket_path ? redisConnectUnixWithTimeout(url->socket_path, timeout)
                                     : redisConnectWithTimeout(url->address.host,
                                                               (int)url->address.port, timeout);
    if (!c->connection || c->connection->err || redisSetTimeout(c->connection, timeout) != REDIS_OK)
        return fail_connection(c, err);
    redis_command greetings[MOST_GREETINGS];
    int count = redis_url_greetings(url, greetings);
    for (int i = 0; i < count; i++)
        if (!redis_client_run(c, greetings[i], err))
            return false;
    return true;
}

redis_client *redis_client_connect(const redis_url *url, error *err) {
    redis_client *c = memory_zeroed(1, sizeof *c, err);
    if (!c)
        return NULL;
    c->url = url;
    if (open_connection(c, err))
        return c;
    redis_client_close(c);
    return NULL;
}

void redis_client_close(redis_client *c) {
    if (c && c->connection)
        redisFree(c->connection);
    free(c);
}

bool redis_client_run(redis_client *c, redis_command command, error *err) {
    redis_arguments arguments = redis_arguments_of(&command);
    redisReply *reply =
        redisCommandArgv(c->connection, command.count, arguments.words, arguments.sizes);
    if (!reply)
        return fail_connection(c, err);
    bool ok = reply->type != REDIS_REPLY_ERROR ||
              fail(err, ERROR_FAILED, "Redis at %s: %.*s", c->url->shown,
                   redis_error_shown_size(reply->str), reply->str);
    freeReplyObject(reply);
    return ok;
}
