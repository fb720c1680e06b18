/* A daemon that learns: alone, or as the one of a fleet. */
#include "daemon/role.h"

#include "base/log.h"
#include "base/stop_signal.h"
#include "daemon/feedback/redis_feed.h"
#include "daemon/feedback/takeover.h"
#include "daemon/fleet/lease.h"
#include "daemon/fleet/publisher.h"
#include "daemon/fleet/stream_place.h"

typedef struct {
    role role;
    service *service;
    const daemon_options *options;
    event_loop *loop;
    timer tick;
    redis_feed *feed;
    publisher *publisher;
} learner_role;

static void tick_journal(void *context) {
    learner_role *l = context;
    timer_set(&l->tick, journal_writer_tick(l->service->served.writer));
}

/* A new folder holds no model before it has the lease, so one that is refused can be used again. */
static bool join_fleet(fleet *f, const daemon_options *o, journal_position *start, error *err) {
    f->lease = lease_start(f, err);
    if (f->lease && o->rollout.snapshot_every)
        lease_keep_from(f->lease, (stream_id){0});
    return f->lease && (!f->served->state.is_new || !o->startup.from ||
                        takeover_read_stream(f->served, o->startup.from, start, err));
}

static bool open_learner(role *r, error *err) {
    learner_role *l = (learner_role *)r;
    const daemon_options *o = l->options;
    served_model *s = &l->service->served;
    if (!timer_init(&l->tick, l->loop, tick_journal, l, err) || !startup_open(s, &o->startup, err))
        return false;
    journal_position start = journal_end_of(journal_summarize(s->journal));
    if ((o->publishes && !join_fleet(&l->service->fleet, o, &start, err)) ||
        !startup_finish(s, start, err) || !control_start(&l->service->control, err))
        return false;
    rollout_log_set_previous(&l->service->control.log, s->state.record.previous);
    l->service->automation = automation_create(&l->service->control, &o->rollout,
                                               stream_place_hooks(&l->service->fleet), err);
    if (!l->service->automation)
        return false;
    stop_signal_catch();
    learning_release(s->current->learning);
    return true;
}

static bool start_learner(role *r, error *err) {
    learner_role *l = (learner_role *)r;
    served_model *s = &l->service->served;
    timer_set(&l->tick, 0);
    if (!s->process->redis)
        return true;
    log_info("reading feedback from %s and %s at %s", s->keys.stream, s->keys.queue,
             l->options->redis->shown);
    l->feed = redis_feed_start(s, l->service->fleet.lease, err);
    if (l->feed && l->service->fleet.lease)
        l->publisher = publisher_start(&l->service->fleet, err);
    return l->feed && (l->publisher || !l->service->fleet.lease);
}

static bool start_chores(role *r, error *err) {
    return automation_start(((learner_role *)r)->service->automation, err);
}

static void stop_sources(role *r) {
    learner_role *l = (learner_role *)r;
    automation_stop(l->service->automation);
    control_stop(&l->service->control);
    redis_feed_stop(l->feed);
}

static void stop_learner(role *r) {
    learner_role *l = (learner_role *)r;
    startup_stop(&l->service->served);
    publisher_stop(l->publisher);
    lease_stop(l->service->fleet.lease);
}

/* What was not learned stays in the journal for the next start. */
static bool commit_last(role *r, error *err) {
    learning *l = ((learner_role *)r)->service->served.current->learning;
    if (!learning_commit(l, err))
        return fail_at(err, "the last commit failed, so the next start will replay the journal");
    log_info("stopped at step %" PRIu64, learning_report(l).committed.step);
    return true;
}

static void destroy_learner(role *r) {
    learner_role *l = (learner_role *)r;
    timer_destroy(&l->tick);
    automation_destroy(l->service->automation);
    startup_close(&l->service->served);
    free(l);
}

role *learner_role_create(service *s, const daemon_options *options, event_loop *loop, error *err) {
    static const role calls = {open_learner, start_learner, start_chores,   stop_sources,
                               stop_learner, commit_last,   destroy_learner};
    learner_role *l = startup_check(options->state, &options->startup, err)
                          ? memory_zeroed(1, sizeof *l, err)
                          : NULL;
    if (l)
        *l = (learner_role){calls, s, options, .loop = loop};
    return (role *)l;
}
