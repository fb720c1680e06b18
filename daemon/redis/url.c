#include "daemon/redis/url.h"

#include "base/memory.h"

#include <ctype.h>
#include <stdlib.h>

enum { DEFAULT_PORT = 6379, DEFAULT_SENTINEL_PORT = 26379 };

static const char *after_prefix(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static bool percent_decode(const char *from, const char *end, arena *memory, span *out,
                           error *err) {
    char *bytes = arena_allocate(memory, (size_t)(end - from) + 1, 1, err);
    *out = (span){bytes, 0};
    while (bytes && from < end) {
        bool escaped = end - from >= 3 && from[0] == '%' && isxdigit((unsigned char)from[1]) &&
                       isxdigit((unsigned char)from[2]);
        bytes[out->size++] =
            (char)(escaped ? strtol((char[]){from[1], from[2], '\0'}, NULL, 16) : *from);
        from += escaped ? 3 : 1;
    }
    return bytes != NULL;
}

/* With no colon, all of it is the password, as redis-cli has it. */
static bool parse_credentials(const char *from, const char *end, arena *memory, redis_login *login,
                              error *err) {
    const char *colon = memchr(from, ':', (size_t)(end - from));
    return (!colon || percent_decode(from, colon, memory, &login->user, err)) &&
           percent_decode(colon ? colon + 1 : from, end, memory, &login->password, err);
}

static bool parse_option(const char *option, arena *memory, redis_url *url, error *err) {
    const struct {
        const char *prefix;
        span *value;
    } options[] = {{"sentinel_username=", &url->sentinel_login.user},
                   {"sentinel_password=", &url->sentinel_login.password},
                   {"cacert=", &url->ca_file},
                   {"cert=", &url->cert_file},
                   {"key=", &url->key_file}};
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        const char *value = after_prefix(option, options[i].prefix);
        if (value)
            return percent_decode(value, value + strlen(value), memory, options[i].value, err);
    }
    return fail(err, ERROR_USAGE,
                "the options are sentinel_username, sentinel_password, cacert, cert and key; a "
                "password for Redis itself goes before an @");
}

static bool parse_options(char *query, arena *memory, redis_url *url, error *err) {
    while (query)
        if (!parse_option(strsep(&query, "&"), memory, url, err))
            return false;
    if (!url->tls && url->ca_file.size + url->cert_file.size + url->key_file.size > 0)
        return fail(err, ERROR_USAGE, "cacert, cert and key go with rediss://");
    return (url->cert_file.size > 0) == (url->key_file.size > 0) ||
           fail(err, ERROR_USAGE, "give both cert and key, or neither");
}

static bool parse_seeds(char *list, unsigned port, arena *memory, redis_url *url, error *err) {
    for (url->shown = ""; list && url->shown; url->seed_count++) {
        if (url->seed_count == MOST_REDIS_SEEDS)
            return fail(err, ERROR_USAGE, "give at most %d hosts", MOST_REDIS_SEEDS);
        network_address *seed = &url->seeds[url->seed_count];
        if (!address_parse(span_of(strsep(&list, ",")), port, seed, err))
            return false;
        url->shown = arena_format(memory, err, "%s%s%s", url->shown, url->seed_count ? "," : "",
                                  address_format(seed).text);
    }
    return url->shown != NULL;
}

static bool parse_primary(const char *name, arena *memory, redis_url *url, error *err) {
    if (!name || !name[0])
        return fail(err, ERROR_USAGE, "the primary's name must follow the sentinels, after a /");
    return percent_decode(name, name + strlen(name), memory, &url->primary, err);
}

/* A password may hold any character as it is, so the last @ ends it. */
static bool parse_tcp(char *rest, bool has_sentinels, arena *memory, redis_url *url, error *err) {
    char *at = strrchr(rest, '@'), *query = at ? at + 1 : rest;
    if (at && !parse_credentials(rest, at, memory, &url->login, err))
        return false;
    char *path = strsep(&query, "?"), *hosts = strsep(&path, "/");
    if (has_sentinels && !parse_primary(strsep(&path, "/"), memory, url, err))
        return false;
    url->login.database = span_of(path ? path : "");
    if (!span_has_only(url->login.database, "0123456789"))
        return fail(err, ERROR_USAGE, "only a database's number may follow the %s",
                    has_sentinels ? "primary's name" : "host");
    return parse_seeds(hosts, has_sentinels ? DEFAULT_SENTINEL_PORT : DEFAULT_PORT, memory, url,
                       err) &&
           parse_options(query, memory, url, err);
}

bool redis_url_parse(const char *text, arena *memory, redis_url *url, error *err) {
    *url = (redis_url){.tls = after_prefix(text, "rediss") != NULL};
    if (after_prefix(text, "unix:///")) {
        url->shown = url->socket_path = arena_copy(memory, span_of(text + strlen("unix://")), err);
        return url->shown != NULL;
    }
    const char *scheme = after_prefix(text, url->tls ? "rediss" : "redis");
    const char *sentinels = scheme ? after_prefix(scheme, "+sentinel") : NULL;
    const char *rest = scheme ? after_prefix(sentinels ? sentinels : scheme, "://") : NULL;
    if (!rest)
        return fail(err, ERROR_USAGE,
                    "the Redis URL must look like redis://HOST:PORT, or like "
                    "redis+sentinel://HOST:PORT/PRIMARY");
    char *copy = arena_copy(memory, span_of(rest), err);
    return copy &&
           (parse_tcp(copy, sentinels != NULL, memory, url, err) || fail_at(err, "the Redis URL"));
}
