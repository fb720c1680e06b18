/* TLS to Redis, if the build found a hiredis that has it. Wraps OpenSSL. */
#pragma once

#include "daemon/net/redis/call.h"
#include "daemon/net/redis/node.h"
#include "daemon/net/redis/url.h"

typedef struct ssl_ctx_st redis_tls;

/* For a rediss:// URL. Failures are ERROR_USAGE. */
redis_tls *redis_tls_create(const redis_url *url, error *err);
void redis_tls_destroy(redis_tls *tls);

/* Begins the handshake, which will check the node's certificate and its name. */
bool redis_tls_start(redis_tls *tls, const redis_url *url, const redis_node *node,
                     redisContext *connection, error *err);

/* Why this thread's last handshake failed, or NULL. hiredis does not say. */
const char *redis_tls_take_fault(void);
