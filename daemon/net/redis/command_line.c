#include "daemon/net/redis/command_line.h"

#include "base/memory.h"
#include "daemon/net/redis/url.h"

#define FLAG "--redis"

static bool may_hold_password(const char *text, arena *memory) {
    redis_url url;
    error malformed;
    return !redis_url_parse(text, memory, &url, &malformed) ||
           url.login.password.size + url.sentinel_login.password.size > 0;
}

static bool has_url_with_password(const char *word) {
    static const char *const schemes[] = {"redis://", "rediss://", "sentinel://", "unix://"};
    for (size_t i = 0; i < COUNT_OF(schemes); i++) {
        const char *url = strcasestr(word, schemes[i]);
        if (!url)
            continue;
        bool begins_with_path = url[strlen(schemes[i])] == '/'; /* which may have an @ of its own */
        if (strcasestr(url, "password=") || (!begins_with_path && strchr(url, '@')))
            return true;
    }
    return false;
}

/* Where in the word the flag's value begins; NULL if it has none. */
static char *url_in(char *word, const char *word_before) {
    if (strncmp(word, FLAG "=", strlen(FLAG "=")) == 0)
        return word + strlen(FLAG "=");
    return strcmp(word_before, FLAG) == 0 ? word : NULL;
}

bool redis_hide_command_line(char **argv, arena *memory, error *err) {
    for (size_t i = 1; argv[0] && argv[i]; i++) {
        char *url = url_in(argv[i], argv[i - 1]);
        if (!url && has_url_with_password(argv[i]))
            return fail(err, ERROR_USAGE,
                        "argument %zu holds a Redis URL with a password; put it in "
                        "CLICKD_REDIS_URL, or after " FLAG " as an argument of its own",
                        i);
        if (!url || !may_hold_password(url, memory))
            continue;
        argv[i] = (char *)arena_copy(memory, span_of(argv[i]), err);
        if (!argv[i])
            return false;
        memset(url, 'x', strlen(url));
    }
    return true;
}
