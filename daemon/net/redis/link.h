/* A connection to one node, which opens when it is needed. It never blocks; only an exchange waits,
 * for all links at once. hiredis 0.14 has no time-outs for that, so the waiting is ours. */
#pragma once

#include "daemon/net/redis/tls.h"

#include <stdatomic.h>

enum { MOST_REDIS_NODES = 1024 };

/* Fill in the first four, and leave the rest zeros. */
typedef struct {
    const redis_url *url;
    redis_tls *tls;
    const redis_login *login;
    redis_node node;

    redisContext *connection;
    redis_call *first, *last; /* those that wait for a reply */
    unsigned greetings;       /* how many of them wait for a reply */
    size_t abandoned;         /* replies that nobody waits for any more */
    bool calls_sent, asked, has_output, output_stalled, has_failed;
    double opened_at, heard_at, retry_at;
    error fault; /* why its last calls got no reply */
} redis_link;

typedef struct {
    double silence;               /* seconds, after which a connection is given up */
    const atomic_bool *cancelled; /* may be NULL */
} redis_patience;

void link_enqueue(redis_link *link, redis_call *call);

/* Returns once each call has its reply, its link has failed, or the deadline has come; that may be
 * infinite. A link that then still owes replies refuses calls until it has caught up, so that a
 * slow node is waited for only once. Returns a link that left a call without a reply, or NULL. */
const redis_link *links_exchange(redis_link *links, size_t count, redis_patience patience,
                                 double deadline);

void link_close(redis_link *link);

/* The link's address, for messages. */
address_text link_name(const redis_link *link);
