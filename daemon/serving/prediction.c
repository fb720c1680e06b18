/* Requests are scored in groups: a CPU worker's group is its own request, and the GPU dispatcher's
 * is all that were waiting. */
#include "daemon/serving/prediction.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/stop_signal.h"

#include <assert.h>

/* A group is closed once it has this many candidates or ids. */
enum { GROUP_CANDIDATES = 16384, GROUP_IDS = 1 << 20 };

static prediction *next_of(const prediction *p) {
    return (prediction *)p->item.next;
}

static void reply(served_model *s, const version *v, lane *own, prediction *p, scoring scored) {
    assert(p->first + p->input.count <= own->examples.count);
    prediction_result result = {
        .count = p->input.count, .version = v->record.name, .step = scored.step};
    if (result.count > 0) {
        result.scores = scored.scores + p->first;
        absent_ids absent = scorer_absent_ids(own->scorer);
        result.unknown_ids = absent.unknown;
        result.degraded_ids = absent.degraded;
    }
    error err;
    if (!scores_are_finite(result.scores, result.count, &err)) {
        p->done(p, NULL, &err);
        return;
    }
    traffic_count_scores(s->process->traffic, result.count, result.unknown_ids);
    if (result.degraded_ids > 0)
        atomic_fetch_add(&s->degraded_ids, result.degraded_ids);
    p->done(p, &result, NULL);
}

/* Moves requests from `*waiting` into the lane's batch, and returns them. A request that cannot be
 * encoded fails here. */
static prediction *encode_group(lane *own, prediction **waiting) {
    work_item group = {0}, *last = &group;
    own->examples.count = 0;
    while (*waiting && own->examples.count < GROUP_CANDIDATES &&
           batch_id_count(&own->examples) < GROUP_IDS) {
        prediction *p = *waiting;
        *waiting = next_of(p);
        p->first = own->examples.count;
        error err;
        bool alone = p->first == 0 && !*waiting;
        if ((alone ? encoder_take_request : encoder_append)(own->encoder, &p->input, &own->examples,
                                                            &err)) {
            feature_counts_add_numbers(own->counts, own->encoder, p->input.count);
            last = last->next = &p->item;
        } else {
            p->done(p, NULL, &err);
        }
    }
    last->next = NULL;
    return (prediction *)group.next;
}

/* A daemon that can score nothing must not look healthy, and only a new process resets a GPU. */
static void give_up_on_device(served_model *s, const error *cause) {
    if (atomic_exchange(&s->process->device_failed, true))
        return;
    log_warning("the device has failed: %s", cause->message);
    stop_signal_request();
}

/* Returns the group unanswered if it has several requests and met damage, since some of them may
 * not need the damaged rows. */
static prediction *try_group(served_model *s, unsigned lane_number, prediction **waiting) {
    version *v = serving_acquire(s);
    lane *own = &v->lanes[lane_number];
    assert(lane_number < v->lane_count && own->scorer);
    prediction *group = encode_group(own, waiting);
    scoring result = {0};
    error err;
    bool ok = true;
    if (own->examples.count > 0) {
        ok = scorer_score(own->scorer, &own->examples, &result, &err);
        traffic_count_group(s->process->traffic);
        if (ok)
            feature_counts_add_ids(own->counts, &own->examples, scorer_lookups(own->scorer));
        else if (scorer_is_broken(own->scorer))
            give_up_on_device(s, &err);
    } else if (group) {
        result.step = v->learning ? learning_report(v->learning).learned.step
                                  : atomic_load(&v->followed_step);
    }
    bool splits = !ok && err.code == CODE_DAMAGED && group && next_of(group);
    for (prediction *p = group, *next; p && !splits; p = next) {
        next = next_of(p);
        if (ok)
            reply(s, v, own, p, result);
        else
            p->done(p, NULL, &err);
    }
    if (ok && own->examples.count > 0)
        scorer_offer(own->scorer);
    serving_release(s, v);
    return splits ? group : NULL;
}

static void score_group(served_model *s, unsigned lane_number, prediction **waiting) {
    for (prediction *p = try_group(s, lane_number, waiting), *next; p; p = next) {
        next = next_of(p);
        p->item.next = NULL;
        try_group(s, lane_number, &p);
    }
}

/* Fails the requests that are shed, and returns the others. */
static prediction *shed_late(const served_model *s, prediction *waiting) {
    size_t count = 0;
    for (const prediction *p = waiting; p; p = next_of(p))
        count++;
    double now = clock_seconds(), patience = server_longest_wait(s->process->server);
    work_item kept = {0}, *last = &kept;
    for (prediction *p = waiting, *next; p; p = next, count--) {
        next = next_of(p);
        if (call_fate_at(now, p->times, count, patience) != CALL_KEPT)
            p->done(p, NULL, &overloaded);
        else
            last = last->next = &p->item;
    }
    last->next = NULL;
    return (prediction *)kept.next;
}

void prediction_dispatch(void *context, work_item *items) {
    for (prediction *waiting = (prediction *)items; (waiting = shed_late(context, waiting));)
        score_group(context, LANE_DISPATCHER, &waiting);
}

void prediction_start(served_model *s, unsigned lane_number, prediction *p, size_t bytes) {
    assert(p->done && p->times.deadline > 0);
    error err;
    p->item = (work_item){.cost = bytes + sizeof(float) * p->input.count};
    p->times.arrived = s->dispatcher ? clock_seconds() : 0;
    if (!s->dispatcher)
        score_group(s, lane_number, &p);
    else if (!work_queue_push(s->dispatcher, &p->item, &err))
        p->done(p, NULL, &err);
}
