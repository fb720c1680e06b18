#include "base/supervisor.h"

#include "base/log.h"
#include "base/span.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* One datagram, which is not worth linking libsystemd for. An @ names an abstract socket. */
static bool send_state(const char *path, const char *state, error *err) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t size = strlen(path);
    if (size >= sizeof address.sun_path)
        return fail(err, ERROR_USAGE, "the path is too long");
    memcpy(address.sun_path, path, size + 1);
    if (path[0] == '@')
        address.sun_path[0] = '\0';
    int sender = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool ok = (sender >= 0 &&
               sendto(sender, state, strlen(state), MSG_NOSIGNAL, (struct sockaddr *)&address,
                      (socklen_t)(offsetof(struct sockaddr_un, sun_path) + size)) >= 0) ||
              fail_errno(err, "cannot send %s", state);
    if (sender >= 0)
        close(sender);
    return ok;
}

void supervisor_notify(const char *state) {
    const char *path = getenv("NOTIFY_SOCKET");
    error err;
    if (path && path[0] && !send_state(path, state, &err))
        log_warning("NOTIFY_SOCKET %s: %s", span_printable(span_of(path)).text, err.message);
}
