/* From a request's path to its route. */
#include "daemon/net/http/internal.h"

/* Leaves what the stars stand for in `parts`. */
static bool matches(const char *pattern, const char *path, span *parts) {
    for (; *pattern; pattern++) {
        size_t size = *pattern == '*' ? strcspn(path, "/") : *pattern == *path;
        if (size == 0)
            return false;
        if (*pattern == '*')
            *parts++ = (span){path, size};
        path += size;
    }
    return *path == '\0';
}

static const char *decoded(span part, arena *memory, error *err) {
    const char *encoded = arena_copy(memory, part, err);
    size_t size = 0;
    char *plain = encoded ? evhttp_uridecode(encoded, false, &size) : NULL;
    bool ok = (plain || fail(err, ERROR_FAILED, "out of memory")) &&
              (strlen(plain) == size || fail(err, ERROR_INVALID, "the path holds %%00"));
    const char *kept = ok ? arena_copy(memory, (span){plain, size}, err) : NULL;
    free(plain);
    return kept;
}

static bool keep_parts(const span *parts, http_call *call, error *err) {
    for (size_t i = 0; i < MOST_PATH_PARTS && parts[i].data; i++) {
        call->parts[i] = decoded(parts[i], &call->memory, err);
        if (!call->parts[i])
            return false;
    }
    return true;
}

const http_route *http_match_route(const http_route *const *lists, const char *path) {
    span parts[MOST_PATH_PARTS];
    for (; *lists; lists++)
        for (const http_route *route = *lists; route->path; route++)
            if (matches(route->path, path, parts))
                return route;
    return NULL;
}

const http_route *http_find_route(const http_route *const *lists, const char *path, http_call *call,
                                  error *err) {
    const http_route *route = http_match_route(lists, path);
    span parts[MOST_PATH_PARTS] = {0};
    if (route && matches(route->path, path, parts))
        return keep_parts(parts, call, err) ? route : NULL;
    error_set(err, ERROR_NOT_FOUND, "there is no %s; try /, /metrics, /v1/predict or /v2",
              span_printable(span_of(path)).text);
    return NULL;
}
