/* This file replaces the C library's accept4 for the whole process, libraries included. When the
 * process is out of file descriptors, the real accept4 fails and leaves the connection waiting.
 * gRPC 1.51 then stops accepting on that port for good, even after descriptors are free again, and
 * libevent spins. Neither library has a hook for that failure. So this accept4 keeps one spare
 * descriptor, uses it to accept and close the waiting connections, and reports that none is
 * waiting. */
#include "daemon/net/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Held around every accept, so that no accept takes the spare's descriptor while the spare is
 * closed. */
static pthread_mutex_t accepting = PTHREAD_MUTEX_INITIALIZER;
static int spare = -1;

static void keep_a_spare(void) {
    if (spare < 0)
        spare = open("/", O_RDONLY | O_CLOEXEC);
}

void descriptors_prepare(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    keep_a_spare();
}

/* Hangs up on all connections that wait, so that their clients can try elsewhere. */
static void turn_away(int listener) {
    if (spare >= 0)
        close(spare);
    spare = -1;
    for (long refused; (refused = syscall(SYS_accept4, listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;)
        close((int)refused);
    keep_a_spare();
}

/* Both libraries' listeners are non-blocking. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
__attribute__((visibility("default"))) int accept4(int listener, __SOCKADDR_ARG address,
                                                   socklen_t *size, int flags) {
    pthread_mutex_lock(&accepting);
    keep_a_spare();
    int accepted = (int)syscall(SYS_accept4, listener, address.__sockaddr__, size, flags);
    int code = errno;
    if (accepted < 0 && (code == EMFILE || code == ENFILE || code == ENOBUFS || code == ENOMEM)) {
        turn_away(listener);
        code = EAGAIN;
    }
    pthread_mutex_unlock(&accepting);
    errno = code;
    return accepted;
}
