#include "base/log.h"
#include "cli/client/credentials.h"
#include "cli/commands/commands.h"
#include "daemon/daemon.h"

#include <signal.h>

static bool check_role(const char *const *flags, const redis_url *redis, error *err) {
    static const flag clashes[][2] = {{FLAG_FROM, FLAG_COLD_START},
                                      {FLAG_FROM, FLAG_REPLICA},
                                      {FLAG_COLD_START, FLAG_REPLICA},
                                      {FLAG_PUBLISH, FLAG_REPLICA}};
    for (size_t i = 0; i < COUNT_OF(clashes); i++)
        if (flags[clashes[i][0]] && flags[clashes[i][1]])
            return fail(err, ERROR_USAGE, "give either %s or %s, not both",
                        flag_name(clashes[i][0]), flag_name(clashes[i][1]));
    flag chosen = flags[FLAG_REPLICA] ? FLAG_REPLICA : FLAG_PUBLISH;
    return redis || !flags[chosen] ||
           fail(err, ERROR_USAGE, "%s needs --redis URL, or CLICKD_REDIS_URL", flag_name(chosen));
}

bool command_serve(invocation *run, error *err) {
    const char *const *flags = run->args.flags;
    daemon_options options = {
        .state = flags[FLAG_STATE],
        .listen = flags[FLAG_LISTEN] ? flags[FLAG_LISTEN] : "127.0.0.1:7070",
        .http = flags[FLAG_HTTP] ? flags[FLAG_HTTP] : "127.0.0.1:7071",
        .admin = flags[FLAG_ADMIN],
        .publishes = flags[FLAG_PUBLISH] != NULL,
        .is_replica = flags[FLAG_REPLICA] != NULL,
        .startup = {flags[FLAG_FROM], flags[FLAG_COLD_START] != NULL, run->config,
                    run->rollout.snapshot_folder},
        .runtime = run->runtime,
        .feedback = run->feedback,
        .rollout = run->rollout,
        .fleet = run->fleet,
        .server = run->server,
    };
    /* A lost peer or a file at its size limit must fail one call, not end the daemon. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    log_use_timestamps();
    return invocation_redis(run, &options.redis, err) && check_role(flags, options.redis, err) &&
           credentials_of_server(run, &options.access, err) &&
           credentials_admin_token(run, FLAG_ADMIN, &options.admin_token, err) &&
           daemon_run(&options, err);
}
