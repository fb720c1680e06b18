/* Stands in for tls.c where hiredis has no TLS. */
#include "daemon/net/redis/tls.h"

static bool refuse(error *err) {
    return fail(err, ERROR_USAGE,
                "the Redis URL asks for TLS, but this clickd was built with a hiredis that has "
                "none; build it with hiredis 1.0 or newer and its hiredis_ssl, or use a tunnel");
}

redis_tls *redis_tls_create(const redis_url *url, error *err) {
    (void)url;
    refuse(err);
    return NULL;
}

void redis_tls_destroy(redis_tls *tls) {
    (void)tls;
}

bool redis_tls_start(redis_tls *tls, const redis_url *url, const redis_node *node,
                     redisContext *connection, error *err) {
    (void)tls, (void)url, (void)node, (void)connection;
    return refuse(err);
}

const char *redis_tls_take_fault(void) {
    return NULL;
}
