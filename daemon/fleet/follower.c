#include "daemon/fleet/follower.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/stop_signal.h"
#include "base/threads/chore.h"
#include "daemon/fleet/replica.h"

#include <math.h>

/* A read waits only this long, since the head is looked at between reads. */
#define READ_WAIT_MS "100"
#define LOOK_SECONDS 0.05
#define COMMIT_RETRY_SECONDS 1.0
#define WARMING_SECONDS 5.0

enum { UPDATES_AT_ONCE = 4 };

struct follower {
    service *service;
    chore following, committing;
    redis_client *redis;
    bool must_join;
    double warming_seconds;  /* for the next join */
    atomic_bool has_settled; /* it has caught up, or has found that it cannot */
    double commit_at;
};

static bool take_name(service *s, const char *name, error *err) {
    if (!redis_keys_of(name, s->context.learning.settings, &s->names, &s->keys, err))
        return false;
    s->name = s->keys.name;
    return true;
}

static bool find_name(follower *f, error *err) {
    const redisReply *names = redis_ask(
        f->redis,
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
    return take_name(f->service, name.data, err);
}

static uint64_t number_of(const redisReply *entry) {
    span id = reply_text(reply_item(entry, 0));
    return id.data ? stream_id_parse(id.data).time : 0;
}

static span update_of(const redisReply *entry) {
    return reply_text(reply_item(reply_item(entry, 1), 1));
}

static bool refuse_unpublished(const service *s, error *err) {
    return fail(err, ERROR_PRECONDITION,
                "\"%s\" is not published; it needs a learner with --publish", s->name);
}

/* Any update will do to begin with, since the buckets hold all rows before it. */
static const redisReply *read_newest(follower *f, arena *memory, span *description, error *err) {
    const redis_keys *keys = &f->service->keys;
    const redisReply *head = redis_ask(f->redis,
                                       REDIS_CALL(keys->head, span_of("HMGET"), span_of(keys->head),
                                                  span_of("generation"), span_of("description")),
                                       err);
    span name = reply_text(reply_item(head, 0));
    *description = reply_text(reply_item(head, 1));
    if (!head || ((!name.data || !description->data) && !refuse_unpublished(f->service, err)))
        return NULL;
    generation_key key =
        generation_updates_key(keys, (generation){strtoull(name.data, NULL, 16), 0});
    description->data = arena_copy(memory, *description, err);
    const redisReply *entries =
        description->data
            ? redis_ask(f->redis,
                        REDIS_CALL(key.text, span_of("XREVRANGE"), span_of(key.text), span_of("+"),
                                   span_of("-"), span_of("COUNT"), span_of("1")),
                        err)
            : NULL;
    if (entries && reply_count(entries) == 0)
        refuse_unpublished(f->service, err);
    return reply_item(entries, 0);
}

static bool join_newest(follower *f, error *err) {
    service *s = f->service;
    arena memory = {0};
    span description;
    const redisReply *entry = read_newest(f, &memory, &description, err);
    first_update first = {number_of(entry), update_of(entry), f->warming_seconds};
    version *v = entry ? replica_join(s, description, first, err) : NULL;
    arena_free(&memory);
    if (!v)
        return entry && fail_at(err, "%s", s->keys.head);
    replica_close(serving_swap(&s->serving, v));
    replica_sweep(s);
    f->must_join = false;
    atomic_fetch_add(&s->counts.generations, 1);
    log_info("following %s from step %" PRIu64, v->record.name, atomic_load(&v->replica->step));
    return true;
}

/* Updates pile up while it warms, which may be why it fell behind. */
static bool start_over(follower *f, const char *reason) {
    f->warming_seconds /= 4;
    log_warning("dropping the rows held here: %s", reason);
    f->must_join = true;
    return true;
}

static bool apply_entries(follower *f, version *v, const redisReply *entries, error *err) {
    for (size_t i = 0; i < reply_count(entries); i++) {
        const redisReply *entry = reply_item(entries, i);
        if (number_of(entry) != mirror_update_number(v->replica->mirror) + 1)
            return start_over(f, "Redis no longer has the next update (fleet.history)");
        if (!replica_apply(f->service, v, number_of(entry), update_of(entry), err))
            return err->kind == ERROR_INVALID && start_over(f, err->message);
    }
    return true;
}

static bool read_on(follower *f, version *v, error *err) {
    service *s = f->service;
    generation g = v->replica->description.generation;
    generation_key key = generation_updates_key(&s->keys, g);
    redis_call calls[] = {
        REDIS_CALL(key.text, span_of("XREAD"), span_of("COUNT"), REDIS_NUMBER(UPDATES_AT_ONCE),
                   span_of("BLOCK"), span_of(READ_WAIT_MS), span_of("STREAMS"), span_of(key.text),
                   REDIS_NUMBER(mirror_update_number(v->replica->mirror))),
        REDIS_CALL(key.text, span_of("HGET"), span_of(s->keys.head), span_of("generation")),
        REDIS_CALL(key.text, span_of("EXISTS"), span_of(s->keys.lease))};
    if (!redis_run(f->redis, calls, COUNT_OF(calls), err))
        return false;
    span followed = reply_text(calls[1].reply);
    if (!followed.data)
        return refuse_unpublished(s, err);
    f->must_join = !span_is(followed, generation_name_of(g).text);
    const redisReply *entries = reply_item(reply_item(calls[0].reply, 0), 1);
    if (!f->must_join && !apply_entries(f, v, entries, err))
        return false;
    if (f->must_join || reply_count(entries) == UPDATES_AT_ONCE)
        return true;
    atomic_store(&f->has_settled, true);
    f->warming_seconds = WARMING_SECONDS;
    if (reply_integer(calls[2].reply) != 1)
        return fail(err, ERROR_PRECONDITION, "no learner holds the lease, so scores grow stale");
    atomic_store(&s->counts.current_at, clock_seconds());
    return true;
}

static double follow(void *context) {
    follower *f = context;
    service *s = f->service;
    version *v = s->serving.current;
    error err;
    if (v && !f->must_join && mirror_needs_commit(v->replica->mirror)) {
        redis_map_refresh(s->redis, NULL, &err);
        atomic_store(&f->has_settled, true);
        return LOOK_SECONDS;
    }
    bool ok = (s->name || find_name(f, &err)) &&
              (!v || f->must_join ? join_newest(f, &err) : read_on(f, v, &err));
    if (chore_is_stopping(&f->following))
        return 0;
    atomic_store(&s->redis_connected, ok || err.kind != ERROR_UNAVAILABLE);
    problem_note(&s->redis_problem, ok ? NULL : &err);
    if (!ok && s->serving.current)
        atomic_store(&f->has_settled, true);
    return ok ? 0 : fmin(chore_back_off(&f->following), err.kind == ERROR_PRECONDITION ? 0.1 : 0.5);
}

static double commit(void *context) {
    follower *f = context;
    service *s = f->service;
    priority_lower(PRIORITY_LOWEST);
    version *v = serving_acquire(&s->serving);
    if (!v)
        return LOOK_SECONDS;
    error err;
    bool ok = true;
    if (clock_seconds() >= f->commit_at || mirror_needs_commit(v->replica->mirror)) {
        ok = mirror_commit(v->replica->mirror, &err);
        problem_note(&s->fleet_problem, ok ? NULL : &err);
        double pause = (double)s->context.learning.settings->commit_every / 1000;
        f->commit_at = ok ? clock_seconds() + pause : 0;
    }
    serving_release(&s->serving, v);
    return ok ? LOOK_SECONDS : COMMIT_RETRY_SECONDS;
}

static bool resume(service *s, const char *name, error *err) {
    json_t *held = replica_read_file(&s->state);
    const char *held_name = json_string_value(json_object_get(held, "name"));
    name = name ? name : held_name;
    bool ok = !name || take_name(s, name, err);
    error unusable;
    if (ok && held_name && strcmp(name, held_name) == 0) {
        redis_map_refresh(s->redis, NULL, &unusable);
        serving_swap(&s->serving, replica_resume(s, held, &unusable));
        if (!s->serving.current)
            log_warning("starting empty: %s", unusable.message);
    }
    json_decref(held);
    return ok;
}

follower *follower_start(service *s, const char *name, error *err) {
    follower *f = memory_zeroed(1, sizeof *f, err);
    if (!f)
        return NULL;
    f->service = s;
    f->warming_seconds = WARMING_SECONDS;
    atomic_store(&s->counts.lag, NAN);
    atomic_store(&s->counts.current_at, clock_seconds());
    f->redis = chore_redis_client(&f->following, s, err);
    if (f->redis && resume(s, name, err) &&
        chore_start(&f->following, s, "clickd-follow", follow, f, err) &&
        chore_start(&f->committing, s, "clickd-commit", commit, f, err))
        return f;
    follower_stop(f);
    return NULL;
}

bool follower_await_version(follower *f) {
    while (!atomic_load(&f->has_settled) && !stop_signal_arrived())
        clock_sleep(LOOK_SECONDS / 5);
    return !stop_signal_arrived();
}

void follower_stop(follower *f) {
    if (!f)
        return;
    chore_stop(&f->following);
    chore_stop(&f->committing);
    version *v = serving_swap(&f->service->serving, NULL);
    error err;
    if (v && !mirror_commit(v->replica->mirror, &err))
        log_warning("the last commit failed, so the next start will ask Redis: %s", err.message);
    replica_close(v);
    redis_client_destroy(f->redis);
    free(f);
}
