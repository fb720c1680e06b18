/* Starts the daemon's parts in order, and stops them in the order that loses nothing. */
#include "daemon/daemon.h"

#include "base/log.h"
#include "base/stop_signal.h"
#include "base/supervisor.h"
#include "daemon/control.h"
#include "daemon/feedback/redis_feed.h"
#include "daemon/http/server.h"
#include "daemon/kserve/http_routes.h"
#include "daemon/monitoring/routes.h"
#include "daemon/rest/routes.h"
#include "daemon/rpc/admin_port.h"
#include "daemon/rpc/services.h"
#include "daemon/scoring/prediction.h"
#include "daemon/versions/automation.h"

#include <inttypes.h>
#include <unistd.h>

enum { MOST_WAITING_COMMANDS = 64, MOST_WAITING_REQUEST_BYTES = 64 << 20 };

#define DRAIN_SECONDS 5.0

typedef struct {
    const daemon_options *options;
    network_address listen;
    service service;
    event_loop loop, redis_loop;
    http_server *http;
    timer tick;
    redis_feed *feed;
    rpc_server *predictor, *admin, *admin_port;
} running_daemon;

static learner_needs ask_learner(void *context) {
    service *s = context;
    version *v = serving_acquire(&s->serving);
    learning_status status = learning_report(v->learning);
    serving_release(&s->serving, v);
    return (learner_needs){status.committed.position.record, status.state == LEARNING_RUNNING};
}

static void wake_learner(void *context) {
    service *s = context;
    version *v = serving_acquire(&s->serving);
    learning_wake(v->learning);
    serving_release(&s->serving, v);
}

static void tick_journal(void *context) {
    running_daemon *d = context;
    timer_set(&d->tick, journal_writer_tick(d->service.writer));
}

/* /healthz answers from here on, however long the model takes to load. */
static bool start_http(running_daemon *d, error *err) {
    static const http_route *const routes[] = {monitoring_routes, rest_routes, kserve_routes, NULL};
    const daemon_options *o = d->options;
    if (!event_loop_create(&d->loop, err))
        return false;
    d->http = http_start(&d->loop, &d->service, o->http, routes, o->runtime.threads, err);
    return d->http && timer_init(&d->tick, &d->loop, tick_journal, d, err) &&
           event_loop_start(&d->loop, "clickd-http", err);
}

static bool start_model(running_daemon *d, error *err) {
    const daemon_options *o = d->options;
    service *s = &d->service;
    const backend *device = device_open(o->runtime.device, o->runtime.instructions, err);
    s->traffic = device ? traffic_create(err) : NULL;
    if (!s->traffic || !startup_open_journal(s, err))
        return false;
    s->writer = journal_writer_start(s->journal, &o->feedback, o->redis != NULL,
                                     (journal_hooks){ask_learner, wake_learner, s}, err);
    /* The learner gets half the threads, so that a backlog cannot crowd out the requests. */
    s->context = (version_context){
        .folder = &s->state,
        .device = device,
        .cache_bytes = o->runtime.cache_size,
        .precision = runtime_model_options(&o->runtime, device).precision,
        .workers = o->runtime.threads,
        .watcher = traffic_feature_watcher(s->traffic),
        .learning = {s->journal, s->writer, &o->feedback, (o->runtime.threads + 1) / 2}};
    return s->writer && startup_open_version(s, &o->startup, err);
}

static bool start_queues(service *s, error *err) {
    s->bulk = priority_runner_start("clickd-bulk", PRIORITY_LOWEST, err);
    if (s->bulk)
        s->control =
            work_queue_start("clickd-control", MOST_WAITING_COMMANDS, control_run_jobs, s, err);
    if (s->control)
        s->pausing =
            work_queue_start("clickd-pause", MOST_WAITING_COMMANDS, control_run_jobs, s, err);
    if (!s->pausing || !scores_on_dispatcher(s->context.device))
        return s->pausing != NULL;
    s->dispatcher = work_queue_start("clickd-dispatch", MOST_WAITING_REQUEST_BYTES,
                                     prediction_dispatch, s, err);
    return s->dispatcher != NULL;
}

static bool start_predictor(running_daemon *d, error *err) {
    rpc_server_options options = predictor_server_options(&d->service);
    options.address = d->options->listen;
    d->predictor = rpc_server_start(&options, err);
    if (!d->predictor)
        return fail_at(err, "--listen");
    d->listen.port = (unsigned)rpc_server_port(d->predictor);
    d->service.grpc_address = address_format(&d->listen);
    return true;
}

/* hiredis looks a host's name up without returning to its loop, and that must not stall the probes.
 */
static bool start_redis(running_daemon *d, error *err) {
    if (!event_loop_create(&d->redis_loop, err))
        return false;
    d->feed = redis_feed_start(&d->redis_loop, &d->service, d->options->redis, err);
    return d->feed && event_loop_start(&d->redis_loop, "clickd-redis", err);
}

/* We hold the folder's lock, so a socket that is there was left by a crash. */
static bool start_admin(running_daemon *d, error *err) {
    admin_address address = admin_address_in(d->service.state.descriptor);
    rpc_server_options options = admin_server_options(&d->service);
    options.address = address.text;
    unlinkat(d->service.state.descriptor, ADMIN_SOCKET, 0);
    d->admin = rpc_server_start(&options, err);
    return d->admin || fail_at(err, "%s/" ADMIN_SOCKET, d->service.state.path.text);
}

/* The admin socket comes last: once `clickd status` answers, everything does. */
static bool start(running_daemon *d, error *err) {
    const daemon_options *o = d->options;
    service *s = &d->service;
    if (!address_parse(span_of(o->listen), NO_DEFAULT_PORT, &d->listen, err))
        return fail_at(err, "--listen %s", o->listen);
    if (o->admin && !admin_port_check(o->admin, &d->listen, err))
        return false;
    if (!startup_check(o->state, &o->startup, err) ||
        !state_folder_open(&s->state, o->state, err) || !start_http(d, err) ||
        !start_model(d, err) || !start_queues(s, err))
        return false;
    rollout_log_set_previous(&s->rollouts, s->state.record.previous);
    s->automation = automation_create(s, &o->rollout, err);
    if (!s->automation)
        return false;
    stop_signal_catch();
    learning_release(s->serving.current->learning);
    if (!start_predictor(d, err))
        return false;
    if (o->redis && !start_redis(d, err))
        return false;
    timer_set(&d->tick, 0);
    atomic_store(&s->ready, true);
    log_info("serving \"%s\" as %s on %s: gRPC at %s, HTTP at %s%s", s->name,
             s->state.record.serving.name, s->context.device->name, s->grpc_address.text,
             s->http_address.text, s->state.record.paused ? "; learning is paused" : "");
    d->admin_port = o->admin ? admin_port_start(s, o->admin, o->admin_token, err) : NULL;
    return (d->admin_port || !o->admin) && start_admin(d, err) &&
           automation_start(s->automation, err);
}

static void stop_taking_work(running_daemon *d) {
    service *s = &d->service;
    atomic_store(&s->ready, false);
    http_drain(d->http);
    if (d->predictor)
        rpc_server_stop(d->predictor, DRAIN_SECONDS);
    rpc_server_stop(d->admin_port, DRAIN_SECONDS);
    if (d->admin)
        rpc_server_stop(d->admin, DRAIN_SECONDS);
    automation_stop(s->automation);
    work_queue_stop(s->dispatcher);
    work_queue_stop(s->control);
    priority_runner_stop(s->bulk);
    work_queue_stop(s->pausing);
    event_loop_stop(&d->redis_loop);
    event_loop_stop(&d->loop);
    if (s->serving.current)
        learning_hold(s->serving.current->learning);
    journal_writer_stop(s->writer);
}

/* What was not learned stays in the journal for the next start. */
static bool commit_last(service *s, error *err) {
    learning *l = s->serving.current->learning;
    if (!learning_commit(l, err))
        return fail_at(err, "the last commit failed, so the next start will replay the journal");
    log_info("stopped at step %" PRIu64, learning_report(l).committed.step);
    return true;
}

static void free_parts(running_daemon *d) {
    service *s = &d->service;
    redis_feed_destroy(d->feed);
    timer_destroy(&d->tick);
    http_stop(d->http);
    event_loop_destroy(&d->redis_loop);
    event_loop_destroy(&d->loop);
    automation_destroy(s->automation);
    version_close(serving_swap(&s->serving, NULL));
    journal_writer_destroy(s->writer);
    journal_close(s->journal);
    traffic_destroy(s->traffic);
    state_folder_close(&s->state);
    rollout_log_destroy(&s->rollouts);
    problem_destroy(&s->redis_problem);
    monitor_destroy(&s->serving.lock);
    pthread_mutex_destroy(&s->state_lock);
    free(d);
}

bool daemon_run(const daemon_options *options, error *err) {
    running_daemon *d = memory_zeroed(1, sizeof *d, err);
    if (!d)
        return false;
    d->options = options;
    d->service.state.descriptor = -1;
    d->service.gate_tolerance = options->rollout.gate_tolerance;
    d->service.uses_redis = options->redis != NULL;
    problem_init(&d->service.redis_problem, "reading from Redis");
    rollout_log_init(&d->service.rollouts);
    monitor_init(&d->service.serving.lock);
    pthread_mutex_init(&d->service.state_lock, NULL);
    bool ok = start(d, err);
    if (ok) {
        supervisor_notify("READY=1");
        stop_signal_wait();
        supervisor_notify("STOPPING=1");
        log_info("stopping: finishing the calls in flight");
    }
    stop_taking_work(d);
    if (ok && atomic_load(&d->service.device_failed))
        ok = fail(err, ERROR_FAILED,
                  "stopped because the device failed; the next start will replay the journal");
    ok = ok && commit_last(&d->service, err);
    free_parts(d);
    return ok;
}
