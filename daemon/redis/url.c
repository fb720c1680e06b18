#include "daemon/redis/url.h"

#include <ctype.h>
#include <stdlib.h>

enum { DEFAULT_PORT = 6379 };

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
static bool parse_credentials(const char *from, const char *end, arena *memory, redis_url *url,
                              error *err) {
    const char *colon = memchr(from, ':', (size_t)(end - from));
    return (!colon || percent_decode(from, colon, memory, &url->user, err)) &&
           percent_decode(colon ? colon + 1 : from, end, memory, &url->password, err);
}

static bool parse_tcp(const char *rest, arena *memory, redis_url *url, error *err) {
    const char *at = strrchr(rest, '@');
    if (at && !parse_credentials(rest, at, memory, url, err))
        return false;
    const char *host = at ? at + 1 : rest, *slash = strchrnul(host, '/');
    url->database = span_of(*slash ? slash + 1 : slash);
    if (strspn(url->database.data, "0123456789") != url->database.size)
        return fail(err, ERROR_USAGE, "only a database's number may follow the host");
    if (!address_parse((span){host, (size_t)(slash - host)}, DEFAULT_PORT, &url->address, err))
        return false;
    url->shown = arena_copy(memory, span_of(address_format(&url->address).text), err);
    return url->shown != NULL;
}

bool redis_url_parse(const char *text, arena *memory, redis_url *url, error *err) {
    *url = (redis_url){0};
    text = arena_copy(memory, span_of(text), err);
    if (!text)
        return false;
    url->shown = url->socket_path =
        after_prefix(text, "unix:///") ? text + strlen("unix://") : NULL;
    if (url->socket_path)
        return true;
    if (after_prefix(text, "rediss://"))
        return fail(err, ERROR_USAGE,
                    "the Redis URL asks for TLS, which this clickd does not speak");
    const char *rest = after_prefix(text, "redis://");
    if (!rest)
        return fail(err, ERROR_USAGE, "the Redis URL must look like redis://HOST:PORT");
    return parse_tcp(rest, memory, url, err) || fail_at(err, "the Redis URL");
}

int redis_error_shown_size(const char *reply) {
    const char *words = strstr(reply, ", with args beginning with");
    return (int)(words ? (size_t)(words - reply) : strlen(reply));
}

int redis_url_greetings(const redis_url *url, redis_command commands[MOST_GREETINGS]) {
    int count = 0;
    if (url->user.size > 0)
        commands[count++] = REDIS_COMMAND(span_of("AUTH"), url->user, url->password);
    else if (url->password.size > 0)
        commands[count++] = REDIS_COMMAND(span_of("AUTH"), url->password);
    if (url->database.size > 0)
        commands[count++] = REDIS_COMMAND(span_of("SELECT"), url->database);
    commands[count++] = REDIS_COMMAND(span_of("PING"));
    return count;
}
