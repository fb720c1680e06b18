/* A daemon that follows a learner through Redis. */
#include "daemon/role.h"

#include "base/log.h"
#include "base/stop_signal.h"
#include "daemon/fleet/follower.h"
#include "daemon/fleet/forwarder.h"

typedef struct {
    role role;
    service *service;
    const daemon_options *options;
    follower *follower;
} replica_role;

/* Its settings come from the learner, so of a config's model only the name counts. */
static bool find_name(const config_node *config, const char **name, error *err) {
    const config_node *node = config_find(config, "name");
    *name = node ? node->text : NULL;
    return !*name || model_name_check(*name, err) || fail_at(err, "%s: name", node->place);
}

static bool open_replica(role *r, error *err) {
    replica_role *own = (replica_role *)r;
    service *s = own->service;
    const char *name;
    if (!s->state.is_new)
        return fail(err, ERROR_USAGE, "%s holds a learner's state; give a replica its own folder",
                    s->state.path.text);
    if (!find_name(own->options->startup.config, &name, err))
        return false;
    log_info("following the learner at %s", own->options->redis->shown);
    stop_signal_catch();
    own->follower = follower_start(s, name, err);
    if (!own->follower || !follower_await_version(own->follower))
        return own->follower != NULL;
    s->forwarder = forwarder_start(s, err);
    return s->forwarder != NULL;
}

static void stop_replica(role *r) {
    forwarder_stop(((replica_role *)r)->service->forwarder);
}

static void destroy_replica(role *r) {
    follower_stop(((replica_role *)r)->follower);
    free(r);
}

role *replica_role_create(service *s, const daemon_options *options, error *err) {
    static const role calls = {open_replica, .stop = stop_replica, .destroy = destroy_replica};
    replica_role *own = memory_zeroed(1, sizeof *own, err);
    if (own)
        *own = (replica_role){calls, s, .options = options};
    return (role *)own;
}
