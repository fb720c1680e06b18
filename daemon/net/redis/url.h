/* Where Redis is:
 *
 *     redis://[[USER]:PASSWORD@]HOST[:PORT][,HOST...][/DATABASE][?OPTION=VALUE&...]
 *     redis+sentinel://[[USER]:PASSWORD@]HOST[:PORT][,HOST...]/PRIMARY[/DATABASE][?...]
 *     unix://[[USER]:PASSWORD@]/PATH[?...]
 *
 * with rediss in place of redis for TLS. Messages show only parts that were parsed as a host, a
 * path or a name, and a URL is refused where a password may have slipped into one of those. */
#pragma once

#include "base/address.h"
#include "base/arena.h"

enum { MOST_REDIS_SEEDS = 16 };

typedef struct {
    span user, password, database; /* each is empty when not given */
} redis_login;

typedef struct {
    network_address seeds[MOST_REDIS_SEEDS]; /* of Redis itself, or of its sentinels */
    size_t seed_count;
    const char *socket_path; /* NULL for TCP */
    span primary;            /* its name among the sentinels; empty without them */
    redis_login login, sentinel_login;
    bool tls;
    span ca_file, cert_file, key_file; /* each ends with a NUL, unless it is empty */
    const char *shown;                 /* for messages: it has no password */
} redis_url;

/* Texts live in the arena. The error, an ERROR_USAGE, never repeats the URL. */
bool redis_url_parse(const char *text, arena *memory, redis_url *url, error *err);
