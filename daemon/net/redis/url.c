#include "daemon/net/redis/url.h"

#include "base/memory.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdlib.h>

enum { DEFAULT_PORT = 6379, DEFAULT_SENTINEL_PORT = 26379 };

#define DIGITS "0123456789"
#define HOST_CHARACTERS DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-_"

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

/* Checks a part that messages may show. These characters would mean that a password or an option
 * has slipped into it, as in "/redis.sock&password=..." or "/:password@/redis.sock". */
static bool parse_name(const char *name, const char *what, arena *memory, span *out, error *err) {
    const char *at = strrchr(name, '@'), *colon = strchr(name, ':');
    if (strpbrk(name, "=#") || (at && (at[1] == '/' || (colon && colon < at))))
        return fail(err, ERROR_USAGE,
                    "%s seems to run into a password or an option; options follow a ?, with & "
                    "between them. In a name, write = as %%3D, # as %%23 and @ as %%40",
                    what);
    return percent_decode(name, name + strlen(name), memory, out, err);
}

static bool parse_option(const char *option, arena *memory, redis_url *url, error *err) {
    const struct {
        const char *name;
        span *value;
        bool is_file;
    } options[] = {{"username", &url->login.user, false},
                   {"password", &url->login.password, false},
                   {"db", &url->login.database, false},
                   {"sentinel_username", &url->sentinel_login.user, false},
                   {"sentinel_password", &url->sentinel_login.password, false},
                   {"cacert", &url->ca_file, true},
                   {"cert", &url->cert_file, true},
                   {"key", &url->key_file, true}};
    const char *equals = strchr(option, '=');
    for (size_t i = 0; equals && i < COUNT_OF(options); i++) {
        const char *value = equals + 1;
        if (!span_is((span){option, (size_t)(equals - option)}, options[i].name))
            continue;
        if (options[i].value->size > 0)
            return fail(err, ERROR_USAGE, "its %s is given twice", options[i].name);
        return options[i].is_file
                   ? parse_name(value, options[i].name, memory, options[i].value, err)
                   : percent_decode(value, value + strlen(value), memory, options[i].value, err);
    }
    return fail(err, ERROR_USAGE,
                "the options are username, password, db, sentinel_username, sentinel_password, "
                "cacert, cert and key; in a value, write & as %%26");
}

static bool parse_options(char *query, arena *memory, redis_url *url, error *err) {
    while (query)
        if (!parse_option(strsep(&query, "&"), memory, url, err))
            return false;
    if (!span_has_only(url->login.database, DIGITS))
        return fail(err, ERROR_USAGE, "db must be a database's number");
    if (!url->tls && url->ca_file.size + url->cert_file.size + url->key_file.size > 0)
        return fail(err, ERROR_USAGE, "cacert, cert and key go with rediss://");
    return (url->cert_file.size > 0) == (url->key_file.size > 0) ||
           fail(err, ERROR_USAGE, "give both cert and key, or neither");
}

/* A name, or an IPv6 address, perhaps with "%INTERFACE". Anything else may be a stray password. */
static bool is_host(network_address address) {
    char *name = address.host;
    if (strchr(name, ':') && inet_pton(AF_INET6, strsep(&name, "%"), &(struct in6_addr){0}) != 1)
        return false;
    return !name || span_has_only(span_of(name), HOST_CHARACTERS);
}

static bool parse_seeds(char *list, unsigned port, arena *memory, redis_url *url, error *err) {
    for (url->shown = ""; list && url->shown; url->seed_count++) {
        if (url->seed_count == MOST_REDIS_SEEDS)
            return fail(err, ERROR_USAGE, "give at most %d hosts", MOST_REDIS_SEEDS);
        network_address *seed = &url->seeds[url->seed_count];
        if (!address_parse(span_of(strsep(&list, ",")), port, seed, err))
            return false;
        if (!is_host(*seed))
            return fail(err, ERROR_USAGE,
                        "its host number %zu is no name or address; a password goes before an @",
                        url->seed_count + 1);
        url->shown = arena_format(memory, err, "%s%s%s", url->shown, url->seed_count ? "," : "",
                                  address_format(seed).text);
    }
    return url->shown != NULL;
}

static bool parse_primary(const char *name, arena *memory, redis_url *url, error *err) {
    if (!name || !name[0])
        return fail(err, ERROR_USAGE, "the primary's name must follow the sentinels, after a /");
    return parse_name(name, "the primary's name", memory, &url->primary, err);
}

/* Takes the credentials from the front of `*rest`. A password may hold an @ or a / as it is, so the
 * last @ ends it. If that @ were in an option, the rest of the option would pass for the host. */
static bool take_credentials(char **rest, arena *memory, redis_login *login, error *err) {
    char *from = *rest, *at = strrchr(from, '@');
    if (!at)
        return true;
    const char *question = memchr(from, '?', (size_t)(at - from));
    if (question && memchr(question, '=', (size_t)(at - question)))
        return fail(err, ERROR_USAGE,
                    "it is not clear where the host begins; write a ? in a password as %%3F, and "
                    "an @ in an option as %%40");
    *rest = at + 1;
    return parse_credentials(from, at, memory, login, err);
}

static bool parse_unix(char *query, arena *memory, redis_url *url, error *err) {
    if (query[0] != '/' && !take_credentials(&query, memory, &url->login, err))
        return false;
    if (query[0] != '/')
        return fail(err, ERROR_USAGE, "a socket's path must begin with /, as in unix:///PATH");
    span path;
    if (!parse_name(strsep(&query, "?"), "the socket's path", memory, &path, err))
        return false;
    url->shown = url->socket_path = path.data;
    return parse_options(query, memory, url, err);
}

static bool parse_tcp(char *query, bool has_sentinels, arena *memory, redis_url *url, error *err) {
    if (!take_credentials(&query, memory, &url->login, err))
        return false;
    char *path = strsep(&query, "?"), *hosts = strsep(&path, "/");
    if (has_sentinels && !parse_primary(strsep(&path, "/"), memory, url, err))
        return false;
    url->login.database = span_of(path ? path : "");
    if (!span_has_only(url->login.database, DIGITS))
        return fail(err, ERROR_USAGE, "only a database's number may follow the %s",
                    has_sentinels ? "primary's name" : "host");
    return parse_seeds(hosts, has_sentinels ? DEFAULT_SENTINEL_PORT : DEFAULT_PORT, memory, url,
                       err) &&
           parse_options(query, memory, url, err);
}

bool redis_url_parse(const char *text, arena *memory, redis_url *url, error *err) {
    *url = (redis_url){.tls = after_prefix(text, "rediss") != NULL};
    const char *socket = after_prefix(text, "unix://");
    const char *scheme = after_prefix(text, url->tls ? "rediss" : "redis");
    const char *sentinels = scheme ? after_prefix(scheme, "+sentinel") : NULL;
    const char *rest = scheme ? after_prefix(sentinels ? sentinels : scheme, "://") : socket;
    if (!rest)
        return fail(err, ERROR_USAGE,
                    "the Redis URL must look like redis://HOST:PORT, "
                    "redis+sentinel://HOST:PORT/PRIMARY or unix:///PATH");
    char *copy = arena_copy(memory, span_of(rest), err);
    if (!copy)
        return false;
    bool ok = socket ? parse_unix(copy, memory, url, err)
                     : parse_tcp(copy, sentinels != NULL, memory, url, err);
    return ok || fail_at(err, "the Redis URL");
}
