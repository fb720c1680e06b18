/* A daemon that follows a learner through Redis. */
#include "daemon/role.h"

#include "base/log.h"
#include "base/stop_signal.h"
#include "daemon/fleet/follower.h"
#include "daemon/fleet/forwarder.h"

typedef struct {
    role role;
    fleet *fleet;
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
    fleet *f = own->fleet;
    const char *name;
    if (!f->served->state.is_new)
        return fail(err, ERROR_USAGE, "%s holds a learner's state; give a replica its own folder",
                    f->served->state.path.text);
    if (!find_name(own->options->startup.config, &name, err))
        return false;
    log_info("following the learner at %s", own->options->redis->shown);
    stop_signal_catch();
    own->follower = follower_start(f, name, err);
    if (!own->follower || !follower_await_version(own->follower, err))
        return false;
    if (stop_signal_arrived())
        return true;
    f->forwarder = forwarder_start(f, err);
    return f->forwarder != NULL;
}

static void stop_replica(role *r) {
    forwarder_stop(((replica_role *)r)->fleet->forwarder);
}

static void destroy_replica(role *r) {
    follower_stop(((replica_role *)r)->follower);
    free(r);
}

role *replica_role_create(service *s, const daemon_options *options, error *err) {
    static const role calls = {open_replica, .stop = stop_replica, .destroy = destroy_replica};
    replica_role *own = memory_zeroed(1, sizeof *own, err);
    if (own)
        *own = (replica_role){calls, &s->fleet, .options = options};
    return (role *)own;
}
