#include "daemon/fleet/follower.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/stop_signal.h"
#include "base/threads/chore.h"
#include "base/threads/priority.h"
#include "daemon/fleet/replica.h"
#include "daemon/net/redis/client.h"

#include <math.h>

/* A read waits only this long, since the head is looked at between reads. */
#define READ_WAIT_MS "100"
#define LOOK_SECONDS 0.05
#define COMMIT_RETRY_SECONDS 1.0
#define WARMING_SECONDS 5.0

enum { UPDATES_AT_ONCE = 4 };

struct follower {
    fleet *fleet;
    chore following, committing;
    redis_client *redis;
    bool must_join;
    double warming_seconds;  /* for the next join */
    atomic_bool has_settled; /* the replica has caught up, or has found that it cannot */
    double commit_at;
    bool cannot_start; /* the card refused the first version; set before `has_settled` */
    error refusal;
};

static bool find_name(follower *own, error *err) {
    const redisReply *names = redis_ask(
        own->redis,
        REDIS_CALL(PUBLISHED_NAMES_KEY, span_of("SMEMBERS"), span_of(PUBLISHED_NAMES_KEY)), err);
    span name = reply_text(reply_item(names, 0));
    if (!names)
        return false;
    if (reply_count(names) > 1)
        return fail(err, ERROR_PRECONDITION,
                    "%zu models have been published, such as \"%s\"; choose with --set name=NAME",
                    reply_count(names), span_printable(name).text);
    if (!name.data || name.size > LONGEST_NAME)
        return fail(err, ERROR_PRECONDITION,
                    "no model is published; start a learner with --publish");
    return served_model_set_name(own->fleet->served, name.data, err);
}

static uint64_t number_of(const redisReply *entry) {
    span id = reply_text(reply_item(entry, 0));
    return id.data ? stream_id_parse(id.data).time : 0;
}

static span update_of(const redisReply *entry) {
    return reply_text(reply_item(reply_item(entry, 1), 1));
}

static bool refuse_unpublished(const fleet *f, error *err) {
    return fail(err, ERROR_PRECONDITION,
                "\"%s\" is not published; it needs a learner with --publish", f->served->name);
}

/* Any update will do to begin with, since the buckets hold all rows before it. */
static const redisReply *read_newest(follower *own, arena *memory, span *description, error *err) {
    const redis_keys *keys = &own->fleet->served->keys;
    const redisReply *head = redis_ask(own->redis,
                                       REDIS_CALL(keys->head, span_of("HMGET"), span_of(keys->head),
                                                  span_of("generation"), span_of("description")),
                                       err);
    span name = reply_text(reply_item(head, 0));
    *description = reply_text(reply_item(head, 1));
    if (!head || ((!name.data || !description->data) && !refuse_unpublished(own->fleet, err)))
        return NULL;
    generation_key key =
        generation_updates_key(keys, (generation){strtoull(name.data, NULL, 16), 0});
    description->data = arena_copy(memory, *description, err);
    const redisReply *entries =
        description->data
            ? redis_ask(own->redis,
                        REDIS_CALL(key.text, span_of("XREVRANGE"), span_of(key.text), span_of("+"),
                                   span_of("-"), span_of("COUNT"), span_of("1")),
                        err)
            : NULL;
    if (entries && reply_count(entries) == 0)
        refuse_unpublished(own->fleet, err);
    return reply_item(entries, 0);
}

static void replace_version(served_model *s, version *next) {
    version *old = serving_swap(s, next);
    if (old && serving_is_damaged(s, old)) {
        findings_drop(&s->findings, state_folder_store(&s->state, old->record.file).text);
        atomic_fetch_add(&s->findings.repairs, 1);
        log_info("repaired the store of %s from Redis", old->record.name);
    }
    replica_close(old);
}

static bool join_newest(follower *own, error *err) {
    fleet *f = own->fleet;
    arena memory = {0};
    span description;
    const redisReply *entry = read_newest(own, &memory, &description, err);
    first_update first = {number_of(entry), update_of(entry), own->warming_seconds};
    version *v = entry ? replica_join(f, description, first, err) : NULL;
    arena_free(&memory);
    if (!v)
        return entry && fail_at(err, "%s", f->served->keys.head);
    replace_version(f->served, v);
    replica_sweep(f);
    own->must_join = false;
    atomic_fetch_add(&f->counts.generations, 1);
    log_info("following %s from step %" PRIu64, v->record.name, atomic_load(&v->followed_step));
    return true;
}

/* Updates pile up while a new version warms, and may be why the replica fell behind. So the next
 * join warms for less time. */
static bool start_over(follower *own, const char *reason) {
    own->warming_seconds /= 4;
    log_warning("dropping the rows held here: %s", reason);
    own->must_join = true;
    return true;
}

static bool apply_entries(follower *own, version *v, const redisReply *entries, error *err) {
    for (size_t i = 0; i < reply_count(entries); i++) {
        const redisReply *entry = reply_item(entries, i);
        if (number_of(entry) != mirror_update_number(v->replica->mirror) + 1)
            return start_over(own, "Redis no longer has the next update (fleet.history)");
        if (!replica_apply(own->fleet, v, number_of(entry), update_of(entry), err))
            return err->kind == ERROR_INVALID && start_over(own, err->message);
    }
    return true;
}

static bool read_on(follower *own, version *v, error *err) {
    fleet *f = own->fleet;
    generation g = v->replica->description.generation;
    generation_key key = generation_updates_key(&f->served->keys, g);
    redis_call calls[] = {
        REDIS_CALL(key.text, span_of("XREAD"), span_of("COUNT"), REDIS_NUMBER(UPDATES_AT_ONCE),
                   span_of("BLOCK"), span_of(READ_WAIT_MS), span_of("STREAMS"), span_of(key.text),
                   REDIS_NUMBER(mirror_update_number(v->replica->mirror))),
        REDIS_CALL(key.text, span_of("HGET"), span_of(f->served->keys.head), span_of("generation")),
        REDIS_CALL(key.text, span_of("EXISTS"), span_of(f->served->keys.lease))};
    if (!redis_run(own->redis, calls, COUNT_OF(calls), err))
        return false;
    span followed = reply_text(calls[1].reply);
    if (!followed.data)
        return refuse_unpublished(f, err);
    own->must_join = !span_is(followed, generation_name_of(g).text);
    const redisReply *entries = reply_item(reply_item(calls[0].reply, 0), 1);
    if (!own->must_join && !apply_entries(own, v, entries, err))
        return false;
    if (own->must_join || reply_count(entries) == UPDATES_AT_ONCE)
        return true;
    atomic_store(&own->has_settled, true);
    own->warming_seconds = WARMING_SECONDS;
    if (reply_integer(calls[2].reply) != 1)
        return fail(err, ERROR_PRECONDITION, "no learner holds the lease, so scores grow stale");
    atomic_store(&f->counts.current_at, clock_seconds());
    return true;
}

/* Redis holds all that a replica's store does, so joining anew is the repair. */
static bool note_if_damaged(served_model *s, const version *v) {
    error cause;
    if (row_store_damage(v->model->store, &cause))
        findings_add(&s->findings, state_folder_store(&s->state, v->record.file).text, &cause,
                     "repairing it");
    return serving_is_damaged(s, v);
}

static double give_up(follower *own, const error *cause) {
    own->refusal = *cause;
    own->cannot_start = true;
    atomic_store(&own->has_settled, true);
    return LOOK_SECONDS;
}

static double follow(void *context) {
    follower *own = context;
    fleet *f = own->fleet;
    version *v = f->served->current;
    error err;
    if (own->cannot_start)
        return LOOK_SECONDS;
    own->must_join |= v && note_if_damaged(f->served, v);
    if (v && !own->must_join && mirror_needs_commit(v->replica->mirror)) {
        redis_map_refresh(f->served->process->redis, NULL, &err);
        atomic_store(&own->has_settled, true);
        return LOOK_SECONDS;
    }
    bool ok = (f->served->name || find_name(own, &err)) &&
              (!v || own->must_join ? join_newest(own, &err) : read_on(own, v, &err));
    if (chore_is_stopping(&own->following))
        return 0;
    if (!ok && f->served->placement.has_no_device)
        return give_up(own, &err);
    atomic_store(&f->served->process->redis_connected, ok || err.kind != ERROR_UNAVAILABLE);
    problem_note(&f->served->process->redis_problem, ok ? NULL : &err);
    if (!ok && f->served->current)
        atomic_store(&own->has_settled, true);
    return ok ? 0
              : fmin(chore_back_off(&own->following), err.kind == ERROR_PRECONDITION ? 0.1 : 0.5);
}

static double commit(void *context) {
    follower *own = context;
    fleet *f = own->fleet;
    priority_lower(PRIORITY_LOWEST);
    version *v = serving_acquire(f->served);
    if (!v)
        return LOOK_SECONDS;
    error err;
    bool ok = true;
    if (clock_seconds() >= own->commit_at || mirror_needs_commit(v->replica->mirror)) {
        ok = mirror_commit(v->replica->mirror, &err);
        if (ok)
            model_merge_all(v->model);
        problem_note(&f->problem, ok ? NULL : &err);
        double pause = (double)f->served->feedback->commit_every / 1000;
        own->commit_at = ok ? clock_seconds() + pause : 0;
    }
    serving_release(f->served, v);
    return ok ? LOOK_SECONDS : COMMIT_RETRY_SECONDS;
}

static bool resume(fleet *f, const char *name, error *err) {
    json_t *held = replica_read_file(f);
    const char *held_name = json_string_value(json_object_get(held, "name"));
    name = name ? name : held_name;
    bool ok = !name || served_model_set_name(f->served, name, err);
    error unusable;
    if (ok && held_name && strcmp(name, held_name) == 0) {
        redis_map_refresh(f->served->process->redis, NULL, &unusable);
        serving_swap(f->served, replica_resume(f, held, &unusable));
        ok = !f->served->placement.has_no_device;
        if (!ok)
            *err = unusable;
        else if (!f->served->current)
            replica_note_unusable(f, &unusable);
    }
    json_decref(held);
    return ok;
}

follower *follower_start(fleet *f, const char *name, error *err) {
    follower *own = memory_zeroed(1, sizeof *own, err);
    if (!own)
        return NULL;
    own->fleet = f;
    own->warming_seconds = WARMING_SECONDS;
    atomic_store(&f->counts.lag, NAN);
    atomic_store(&f->counts.current_at, clock_seconds());
    own->redis = redis_client_for_chore(f->served->process->redis, &own->following, err);
    if (own->redis && resume(f, name, err) &&
        chore_start(&own->following, "clickd-follow", follow, own, err) &&
        chore_start(&own->committing, "clickd-commit", commit, own, err))
        return own;
    follower_stop(own);
    return NULL;
}

bool follower_await_version(follower *own, error *err) {
    while (!atomic_load(&own->has_settled)) {
        if (stop_signal_arrived())
            return true;
        clock_sleep(LOOK_SECONDS / 5);
    }
    if (own->cannot_start)
        *err = own->refusal;
    return !own->cannot_start;
}

void follower_stop(follower *own) {
    if (!own)
        return;
    chore_stop(&own->following);
    chore_stop(&own->committing);
    version *v = serving_swap(own->fleet->served, NULL);
    error err;
    if (v && !mirror_commit(v->replica->mirror, &err))
        log_warning("the last commit failed, so the next start will ask Redis: %s", err.message);
    replica_close(v);
    redis_client_destroy(own->redis);
    free(own);
}
