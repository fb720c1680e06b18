#include "base/log.h"
#include "daemon/daemon.h"
#include "ops/cli/commands.h"

#include <signal.h>

bool command_serve(invocation *run, error *err) {
    const char *const *flags = run->args.flags;
    if (flags[FLAG_FROM] && flags[FLAG_COLD_START])
        return fail(err, ERROR_USAGE, "give either --from or --cold-start, not both");
    daemon_options options = {
        .state = flags[FLAG_STATE],
        .listen = flags[FLAG_LISTEN] ? flags[FLAG_LISTEN] : "127.0.0.1:7070",
        .http = flags[FLAG_HTTP] ? flags[FLAG_HTTP] : "127.0.0.1:7071",
        .admin = flags[FLAG_ADMIN],
        .startup = {flags[FLAG_FROM], flags[FLAG_COLD_START] != NULL, run->config},
        .runtime = run->runtime,
        .feedback = run->feedback,
        .rollout = run->rollout,
    };
    /* A lost peer or a file at its size limit must be an error of one call, not the daemon's end.
     */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    log_use_timestamps();
    return invocation_redis(run, &options.redis, err) &&
           invocation_admin_token(run, FLAG_ADMIN, &options.admin_token, err) &&
           daemon_run(&options, err);
}
