#include "daemon/net/redis/link.h"

#include "base/clock.h"
#include "base/memory.h"

#include <math.h>
#include <poll.h>

#define RECONNECT_SECONDS 0.05
#define CANCEL_CHECK_SECONDS 0.05

address_text link_name(const redis_link *link) {
    address_text name = address_format(&link->node.address);
    if (link->url->socket_path)
        snprintf(name.text, sizeof name.text, "%s", link->url->socket_path);
    return name;
}

void link_enqueue(redis_link *link, redis_call *call) {
    call->next = NULL;
    call->reply = NULL;
    *(link->first ? &link->last->next : &link->first) = call;
    link->last = call;
}

void link_close(redis_link *link) {
    if (link->connection)
        redisFree(link->connection);
    link->connection = NULL;
    link->abandoned = link->greetings = 0;
    link->calls_sent = link->asked = link->has_output = link->output_stalled = false;
}

static bool drop_calls(redis_link *link, span cause) {
    error_set(&link->fault, ERROR_UNAVAILABLE, "%s: %.*s", link_name(link).text, (int)cause.size,
              cause.data);
    link->has_failed = link->first != NULL;
    link->first = NULL;
    link->calls_sent = link->asked = false;
    return false;
}

static bool give_up(redis_link *link, span cause) {
    link->retry_at = link->first ? clock_seconds() + RECONNECT_SECONDS : 0;
    drop_calls(link, cause);
    link_close(link);
    return false;
}

static bool give_up_on_io(redis_link *link) {
    const char *tls_fault = redis_tls_take_fault();
    return give_up(link, span_of(tls_fault ? tls_fault : link->connection->errstr));
}

static bool append(redis_link *link, const span *words, size_t count) {
    enum { FEW = 16 };
    const char *few_texts[FEW] = {0},
               **texts = count <= FEW ? few_texts : calloc(count, sizeof *texts);
    size_t few_sizes[FEW] = {0}, *sizes = count <= FEW ? few_sizes : calloc(count, sizeof *sizes);
    for (size_t i = 0; texts && sizes && i < count; i++) {
        texts[i] = words[i].size > 0 ? words[i].data : "";
        sizes[i] = words[i].size;
    }
    bool ok = texts && sizes &&
              redisAppendCommandArgv(link->connection, (int)count, texts, sizes) == REDIS_OK;
    if (count > FEW) {
        free((void *)texts);
        free(sizes);
    }
    link->has_output = true;
    return ok || give_up(link, span_of("out of memory"));
}

static bool greet(redis_link *link) {
    const redis_login *login = link->login;
    bool has_user = login->user.size > 0, logs_in = has_user || login->password.size > 0;
    span auth[] = {span_of("AUTH"), has_user ? login->user : login->password, login->password};
    span select[] = {span_of("SELECT"), login->database};
    link->greetings = logs_in + (login->database.size > 0);
    return (!logs_in || append(link, auth, 2 + has_user)) &&
           (login->database.size == 0 || append(link, select, 2));
}

static bool open_connection(redis_link *link) {
    const char *path = link->url->socket_path;
    error err;
    link->connection = path ? redisConnectUnixNonBlock(path)
                            : redisConnectNonBlock(link->node.number, (int)link->node.address.port);
    if (!link->connection || link->connection->err)
        return give_up(link,
                       span_of(link->connection ? link->connection->errstr : "out of memory"));
    if (link->tls && !redis_tls_start(link->tls, link->url, &link->node, link->connection, &err))
        return give_up(link, span_of(err.message));
    link->opened_at = link->heard_at = clock_seconds();
    return greet(link);
}

/* Calls wait until the greetings are answered, since after a failed SELECT they would reach the
 * wrong database. */
static void send_calls(redis_link *link) {
    if (!link->first || link->calls_sent || link->greetings > 0)
        return;
    span asking = span_of("ASKING");
    for (const redis_call *call = link->first; call; call = call->next)
        if ((call->asking && !append(link, &asking, 1)) || !append(link, call->words, call->count))
            return;
    link->calls_sent = true;
    link->heard_at = clock_seconds();
}

static void take_reply(redis_link *link, redisReply *reply) {
    redis_call *call = link->calls_sent ? link->first : NULL;
    if (link->greetings > 0 && reply->type == REDIS_REPLY_ERROR) {
        give_up(link, (span){reply->str, (size_t)reply_error_size(reply)});
    } else if (link->greetings > 0) {
        link->greetings--;
    } else if (link->abandoned > 0) {
        link->abandoned--;
    } else if (!call) {
        give_up(link, span_of("a reply came unasked"));
    } else if (call->asking && !link->asked) {
        link->asked = true;
    } else {
        call->reply = reply;
        link->first = call->next;
        link->asked = false;
        link->calls_sent = link->first != NULL;
        return;
    }
    freeReplyObject(reply);
}

static void read_replies(redis_link *link) {
    void *reply = link;
    bool ok = redisBufferRead(link->connection) == REDIS_OK;
    while (ok && reply && link->connection) {
        ok = redisGetReplyFromReader(link->connection, &reply) == REDIS_OK;
        if (ok && reply)
            take_reply(link, reply);
    }
    if (!ok)
        give_up_on_io(link);
}

/* A TLS handshake takes no output while it waits for input, though the socket has room. */
static void pump(redis_link *link, short events) {
    int done = 1;
    if (link->has_output && redisBufferWrite(link->connection, &done) != REDIS_OK) {
        give_up_on_io(link);
        return;
    }
    link->output_stalled = !done && link->tls && events == POLLOUT;
    link->has_output = !done;
    if (events & ~POLLOUT)
        read_replies(link);
}

static struct pollfd interest_of(const redis_link *link) {
    bool writes = link->has_output && !link->output_stalled;
    return (struct pollfd){link->connection->fd, (short)(POLLIN | (writes ? POLLOUT : 0)), 0};
}

/* Takes in what came since the last exchange: late replies, or the end of an idle connection. */
static void catch_up(redis_link *link, double deadline) {
    redis_call *waiting = link->first;
    link->first = NULL;
    while (link->connection && clock_seconds() < deadline) {
        struct pollfd interest = interest_of(link);
        if (poll(&interest, 1, 0) <= 0)
            break;
        link->heard_at = clock_seconds();
        pump(link, interest.revents);
    }
    link->first = waiting;
}

static void begin(redis_link *link, double silence, double deadline) {
    catch_up(link, deadline);
    bool is_behind = link->abandoned + link->greetings > 0;
    if (is_behind && clock_seconds() > link->heard_at + silence) {
        give_up(link, span_of("no reply in time"));
    } else if (is_behind) {
        drop_calls(link, span_of("it has yet to answer earlier commands"));
    } else if (!link->connection && isfinite(deadline) && clock_seconds() < link->retry_at) {
        link->has_failed = true;
        link->first = NULL;
    } else if (link->connection || open_connection(link)) {
        send_calls(link);
    }
}

static void abandon(redis_link *link) {
    for (const redis_call *call = link->first; link->calls_sent && call; call = call->next)
        link->abandoned += 1 + call->asking;
    link->abandoned -= link->asked;
    drop_calls(link, span_of("no reply in time"));
}

/* A process that was suspended looks at its sockets before it judges their silence. */
static void attend(redis_link *link, short events, double silence) {
    if (events)
        link->heard_at = clock_seconds();
    if (events || link->output_stalled)
        pump(link, events);
    if (link->first && clock_seconds() > link->heard_at + silence)
        give_up(link, span_of("no reply in time"));
    send_calls(link);
}

/* Returns whether any link had calls. */
static bool wait_once(redis_link *links, size_t count, double silence, double seconds) {
    struct pollfd interests[MOST_REDIS_NODES];
    size_t waiting = 0;
    for (size_t i = 0; i < count; i++) {
        if (links[i].first)
            interests[waiting++] = interest_of(&links[i]);
        if (links[i].first && links[i].output_stalled)
            seconds = fmin(seconds, 1e-3);
    }
    if (waiting == 0)
        return false;
    if (ppoll(interests, waiting, &(struct timespec){0, (long)(seconds * 1e9)}, NULL) < 0)
        return true;
    for (size_t i = 0, at = 0; i < count && at < waiting; i++)
        if (links[i].first)
            attend(&links[i], interests[at++].revents, silence);
    return true;
}

const redis_link *links_exchange(redis_link *links, size_t count, redis_patience patience,
                                 double deadline) {
    for (size_t i = 0; i < count; i++) {
        links[i].has_failed = false;
        if (links[i].first)
            begin(&links[i], patience.silence, deadline);
    }
    for (bool busy = true; busy;) {
        double left = deadline - clock_seconds();
        busy = left > 0 && !(patience.cancelled && atomic_load(patience.cancelled)) &&
               wait_once(links, count, patience.silence, fmin(left, CANCEL_CHECK_SECONDS));
    }
    const redis_link *failed = NULL;
    for (size_t i = 0; i < count; i++) {
        if (links[i].first)
            abandon(&links[i]);
        failed = links[i].has_failed ? &links[i] : failed;
    }
    return failed;
}
