/* A blocking connection to Redis, for commands whose replies only say whether they worked. */
#pragma once

#include "daemon/redis/url.h"

typedef struct redis_client redis_client;

/* Borrows the URL. */
redis_client *redis_client_connect(const redis_url *url, error *err);
void redis_client_close(redis_client *c);

bool redis_client_run(redis_client *c, redis_command command, error *err);
