/* Starts the daemon's parts in order, and stops them in the order that loses nothing. */
#include "daemon/daemon.h"

#include "base/lmdb/damage.h"
#include "base/log.h"
#include "base/privacy.h"
#include "base/stop_signal.h"
#include "base/supervisor.h"
#include "daemon/api/kserve/handlers.h"
#include "daemon/api/monitoring/page.h"
#include "daemon/api/rest/routes.h"
#include "daemon/api/rpc/handlers.h"
#include "daemon/net/descriptors.h"
#include "daemon/net/http/server.h"
#include "daemon/role.h"
#include "daemon/rollout/repair.h"
#include "daemon/serving/device_file.h"

#include <malloc.h>
#include <unistd.h>

#define DRAIN_SECONDS 5.0

typedef struct {
    const daemon_options *options;
    network_address listen;
    service service;
    event_loop loop;
    http_server *http;
    role *role;
    rpc_server *predictor, *admin, *admin_port;
} running_daemon;

/* /healthz answers from here on, however long the model takes to load. */
static bool start_http(running_daemon *d, error *err) {
    static const http_route *const routes[] = {monitoring_routes, rest_routes, kserve_routes, NULL};
    const daemon_options *o = d->options;
    if (!event_loop_create(&d->loop, err))
        return false;
    process *p = &d->service.process;
    http_options http = {o->http,
                         routes,
                         o->runtime.threads,
                         &p->access,
                         &p->ready,
                         server_longest_wait(p->server),
                         service_count_call,
                         &d->service};
    d->http = http_start(&d->loop, &http, &p->http_address, err);
    return d->http && event_loop_start(&d->loop, "clickd-http", err);
}

static bool open_device(served_model *s, const runtime_settings *runtime, error *err) {
    s->placement = (placement){runtime, .purpose = TO_SERVE};
    s->placement.verdict = device_file_at_start(&s->state, runtime->device);
    s->process->traffic = placement_begin(&s->placement, err) ? traffic_create(err) : NULL;
    if (!s->process->traffic)
        return false;
    s->context.workers = runtime->threads;
    s->context.observer = traffic_feature_observer(s->process->traffic);
    return true;
}

static bool start_predictor(running_daemon *d, error *err) {
    rpc_server_options options = predictor_server_options(&d->service);
    options.address = d->options->listen;
    d->predictor = rpc_server_start(&options, err);
    if (!d->predictor)
        return fail_at(err, "--listen");
    d->listen.port = (unsigned)rpc_server_port(d->predictor);
    access_warn_of_plain_tokens(&d->service.process.access, "--listen", &d->listen);
    d->service.process.grpc_address = address_format(&d->listen);
    return true;
}

/* We hold the folder's lock, so a socket that is there was left by a crash. */
static bool start_admin(running_daemon *d, error *err) {
    admin_address address = admin_address_in(d->service.served.state.descriptor);
    rpc_server_options options = admin_server_options(&d->service);
    options.address = address.text;
    unlinkat(d->service.served.state.descriptor, ADMIN_SOCKET, 0);
    /* gRPC makes the socket, and a chmod afterwards would leave a moment in which to connect. */
    mode_t usual_mask = umask(OTHER_USERS);
    d->admin = rpc_server_start(&options, err);
    umask(usual_mask);
    return d->admin || fail_at(err, "%s/" ADMIN_SOCKET, d->service.served.state.path.text);
}

/* HTTP needs all that gRPC does, so with both ports open, its error names every missing token. */
static bool check_ports(running_daemon *d, error *err) {
    const daemon_options *o = d->options;
    const access_rules *access = &d->service.process.access;
    network_address http;
    if (!address_parse(span_of(o->http), NO_DEFAULT_PORT, &http, err) ||
        !access_check_port(access, &http, FOR_PREDICT | FOR_FEEDBACK | FOR_MONITOR, err))
        return fail_at(err, "--http %s", o->http);
    if (!address_parse(span_of(o->listen), NO_DEFAULT_PORT, &d->listen, err) ||
        !access_check_port(access, &d->listen, FOR_PREDICT | FOR_FEEDBACK, err))
        return fail_at(err, "--listen %s", o->listen);
    return !o->admin || admin_port_check(o->admin, &d->listen, err);
}

/* Finds what is wrong with the options before anything is created. */
static bool prepare(running_daemon *d, error *err) {
    const daemon_options *o = d->options;
    service *s = &d->service;
    if (!check_ports(d, err))
        return false;
    s->process.redis = o->redis ? redis_map_create(o->redis, err) : NULL;
    if (o->redis && !s->process.redis)
        return false;
    d->role =
        o->is_replica ? replica_role_create(s, o, err) : learner_role_create(s, o, &d->loop, err);
    return d->role != NULL;
}

/* Not for a failure such as a lack of permission, after which the folder is still sound. */
static bool advise_on_damage(const daemon_options *o, const state_folder *folder, error *err) {
    if (err->code == CODE_DAMAGED && !o->is_replica && !folder->is_new) {
        err->kind = ERROR_FAILED;
        error_append(err, " (" DAMAGE_ADVICE ")");
    }
    return false;
}

static void log_serving(served_model *s) {
    version *v = serving_acquire(s);
    log_info("serving \"%s\" as %s on %s: gRPC at %s, HTTP at %s%s", s->name, v->record.name,
             s->placement.device->name, s->process->grpc_address.text,
             s->process->http_address.text, s->state.record.paused ? "; learning is paused" : "");
    serving_release(s, v);
}

static bool create_scrub(service *s, const daemon_options *o, error *err) {
    repair_hook repair = {o->is_replica ? NULL : repair_while_serving, &s->control};
    s->scrub = scrub_create(&s->served, o->rollout.scrub_every, repair, err);
    return s->scrub != NULL;
}

/* The admin socket comes last: once `clickd status` answers, everything does. */
static bool start(running_daemon *d, error *err) {
    const daemon_options *o = d->options;
    service *s = &d->service;
    role *r = d->role;
    if (!state_folder_open(&s->served.state, o->state, err) || !create_scrub(s, o, err) ||
        !start_http(d, err) || !open_device(&s->served, &o->runtime, err) || !r->open(r, err))
        return advise_on_damage(o, &s->served.state, err);
    if (stop_signal_arrived())
        return true;
    if (!start_predictor(d, err) || (r->start && !r->start(r, err)))
        return false;
    atomic_store(&s->process.ready, true);
    log_serving(&s->served);
    d->admin_port = o->admin ? admin_port_start(s, o->admin, o->admin_token, err) : NULL;
    if ((o->admin && !d->admin_port) || !start_admin(d, err) ||
        (r->start_chores && !r->start_chores(r, err)) || !scrub_start(s->scrub, err))
        return false;
    supervisor_notify("READY=1");
    return true;
}

static void stop_taking_work(running_daemon *d) {
    service *s = &d->service;
    atomic_store(&s->process.ready, false);
    http_drain(d->http);
    if (d->predictor)
        rpc_server_stop(d->predictor, DRAIN_SECONDS);
    rpc_server_stop(d->admin_port, DRAIN_SECONDS);
    if (d->admin)
        rpc_server_stop(d->admin, DRAIN_SECONDS);
    scrub_stop(s->scrub);
    if (d->role->stop_sources)
        d->role->stop_sources(d->role);
    event_loop_stop(&d->loop);
    d->role->stop(d->role);
}

static bool serve(running_daemon *d, error *err) {
    bool ok = start(d, err);
    if (ok) {
        stop_signal_wait();
        supervisor_notify("STOPPING=1");
        log_info("stopping: finishing the calls in flight");
    }
    stop_taking_work(d);
    if (ok && atomic_load(&d->service.process.device_failed))
        ok = fail(err, ERROR_FAILED,
                  "stopped because the device failed; the next start will replay the journal");
    ok = ok && (!d->role->finish || d->role->finish(d->role, err));
    http_stop(d->http);
    d->role->destroy(d->role);
    event_loop_destroy(&d->loop);
    return ok;
}

static void init_service(service *s, const daemon_options *o) {
    s->process = (process){o->access, .server = &o->server};
    s->process.access.trusts_network = o->server.trust_network;
    problem_init(&s->process.redis_problem,
                 o->is_replica ? "following the learner" : "reading from Redis");
    served_model_init(&s->served, &s->process, &o->feedback);
    s->control = (control){&s->served, o->rollout.gate_tolerance,
                           .snapshot_folder = o->rollout.snapshot_folder};
    rollout_log_init(&s->control.log);
    s->fleet = (fleet){&s->served, &o->fleet, .is_replica = o->is_replica};
    problem_init(&s->fleet.problem, o->is_replica ? "committing" : "publishing");
}

static void free_service(service *s) {
    scrub_destroy(s->scrub);
    problem_destroy(&s->fleet.problem);
    rollout_log_destroy(&s->control.log);
    served_model_free(&s->served);
    problem_destroy(&s->process.redis_problem);
    redis_map_destroy(s->process.redis);
    traffic_destroy(s->process.traffic);
}

/* Left alone, glibc raises this size with each large block that is freed, and each thread's heap
 * then keeps more of the versions that have gone. */
static void return_large_blocks(void) {
    enum { LARGE_BYTES = 128 << 10 };
    mallopt(M_MMAP_THRESHOLD, LARGE_BYTES);
}

bool daemon_run(const daemon_options *options, error *err) {
    running_daemon *d = memory_zeroed(1, sizeof *d, err);
    if (!d)
        return false;
    d->options = options;
    descriptors_prepare();
    damage_leave_notes();
    return_large_blocks();
    init_service(&d->service, options);
    bool ok = prepare(d, err) && serve(d, err);
    free_service(&d->service);
    free(d);
    return ok;
}
