#include "cli/demo/child_daemon.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/stop_signal.h"
#include "cli/client/admin_client.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LARGEST_LOG = 1 << 20 };

#define START_SECONDS 120.0

static const char **command_line(const child_daemon *d, const char *config_path, invocation *run,
                                 error *err) {
    const char *fixed[] = {"clickd",      "serve",   "--cold-start", "--config",
                           config_path,   "--state", d->state.text,  "--listen",
                           "127.0.0.1:0", "--http",  "127.0.0.1:0"};
    size_t count = COUNT_OF(fixed);
    const char **words = arena_allocate(&run->memory, count + 2 * run->args.assignment_count + 1,
                                        sizeof *words, err);
    if (!words)
        return NULL;
    memcpy(words, fixed, sizeof fixed);
    for (size_t i = 0; i < run->args.assignment_count; i++) {
        words[count++] = "--set";
        words[count++] = run->args.assignments[i];
    }
    return words;
}

/* The child has a process group of its own, so that Ctrl-C reaches it only through us. It must not
 * take the Redis or the tokens of a real daemon on this machine. */
static bool spawn(child_daemon *d, const char **words, error *err) {
    unsetenv("CLICKD_REDIS_URL");
    unsetenv("CLICKD_PREDICT_TOKEN");
    unsetenv("CLICKD_FEEDBACK_TOKEN");
    unsetenv("CLICKD_MONITOR_TOKEN");
    d->pid = fork();
    if (d->pid != 0)
        return d->pid > 0 || fail_errno(err, "cannot start the daemon");
    int log = open(d->log.text, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (log >= 0 && dup2(log, STDERR_FILENO) >= 0 && setpgid(0, 0) == 0 &&
        prctl(PR_SET_PDEATHSIG, SIGTERM) == 0)
        execv("/proc/self/exe", (char *const *)words);
    _exit(EXIT_FAILURE);
}

static bool has_exited(const child_daemon *d) {
    siginfo_t facts = {0};
    return waitid(P_PID, (id_t)d->pid, &facts, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           facts.si_pid != 0;
}

static bool await_service(child_daemon *d, error *err) {
    double give_up_at = clock_seconds() + START_SECONDS;
    while (!(d->first_status = admin_status(&(admin_target){.state = d->state.text}, err))) {
        if (has_exited(d) || stop_signal_arrived() || clock_seconds() > give_up_at)
            return fail(err, ERROR_FAILED, "the daemon did not start");
        clock_sleep(0.02);
    }
    const char *address;
    if (json_take(d->first_status, err, "{ss}", "listen", &address))
        d->client = rpc_client_create(address, err);
    return d->client != NULL;
}

bool child_daemon_start(child_daemon *d, const char *config, invocation *run, error *err) {
    *d = (child_daemon){0};
    path_buffer folder, config_path;
    if (!path_format(&folder, err, "%s/clickd-demo-XXXXXX", path_for_scratch()))
        return false;
    if (!mkdtemp(folder.text))
        return fail_errno(err, "cannot create a folder in %s", path_for_scratch());
    d->folder = folder;
    if (!path_format(&d->state, err, "%s/state", folder.text) ||
        !path_format(&d->log, err, "%s/daemon.log", folder.text) ||
        !path_format(&config_path, err, "%s/demo.yaml", folder.text) ||
        !file_replace(config_path.text, span_of(config), err))
        return false;
    const char **words = command_line(d, config_path.text, run, err);
    return words && spawn(d, words, err) && await_service(d, err);
}

static void show_log(const child_daemon *d) {
    arena memory = {0};
    span text;
    error unreadable;
    if (file_read_whole(d->log.text, LARGEST_LOG, &memory, &text, &unreadable))
        fputs(text.data, stderr);
    arena_free(&memory);
}

bool child_daemon_stop(child_daemon *d, error *err) {
    rpc_client_destroy(d->client);
    json_decref(d->first_status);
    int status = 0;
    if (d->pid > 0 && kill(d->pid, SIGTERM) == 0)
        waitpid(d->pid, &status, 0);
    if (status != 0)
        show_log(d);
    if (d->folder.text[0])
        path_remove(d->folder.text);
    return status == 0 || fail(err, ERROR_FAILED, "the daemon failed; its log is above");
}
