/* A generation is registered, gets its buckets and all rows, and then one update after another. An
 * update's rows are written before it is announced, so a replica that has applied it finds nothing
 * older in the buckets. Whatever fails is sent again as it is; whatever Redis loses ends the
 * generation. */
#include "daemon/fleet/publisher.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/threads/chore.h"
#include "cache/row_log.h"
#include "daemon/fleet/changes.h"
#include "daemon/fleet/lease.h"
#include "daemon/fleet/retirement.h"

#include <assert.h>
#include <math.h>

#define CHECK_SECONDS 0.5

/* A cluster moves a bucket in one go, and stands still meanwhile. */
enum { ROWS_PER_BUCKET = 16384, MOST_ROWS_PER_BUCKET = 8 * ROWS_PER_BUCKET };
enum { LEAST_UPDATES_KEPT = 4 };

static const unsigned char announce_script[] = {
#include "daemon/fleet/announce.lua.inc"
};

typedef enum { UNBEGUN, UNCREATED, IDLE, ROWS_UNSENT, UNANNOUNCED } stage;

struct publisher {
    fleet *fleet;
    chore chore;
    stage stage;
    change_source changes;
    generation_list known;
    char *description;
    uint64_t announced;
    double usual_bytes, began_at, check_at, take_at;
    bucket_set buckets;
};

static generation generation_for(uint64_t rows) {
    size_t buckets = power_of_two_from(size_max(rows / ROWS_PER_BUCKET, LEAST_BUCKETS));
    return (generation){hash_entropy() | 1, (uint32_t)size_min(buckets, MOST_BUCKETS)};
}

static bool begin(publisher *p, error *err) {
    fleet *f = p->fleet;
    uint64_t rows;
    char *settings;
    if (!changes_begin(&p->changes, f->served, &rows, &settings, err))
        return false;
    generation_description d = {generation_for(rows), p->changes.version.name,
                                f->served->keys.stream,
                                .negative_sample_rate = f->served->feedback->negative_sample_rate};
    json_t *document = description_to_json(&d, settings);
    free(settings);
    free(p->description);
    p->description = json_dumps(document, JSON_COMPACT);
    json_decref(document);
    if (!p->description)
        return fail(err, ERROR_FAILED, "out of memory");
    if (p->announced == 0)
        retirement_hasten(&p->known, p->buckets.generation);
    buckets_begin(&p->buckets, d.generation);
    p->announced = 0;
    p->usual_bytes = p->take_at = 0;
    p->began_at = clock_seconds();
    return true;
}

/* Without an update, this checks that the chain is as we left it. */
static bool run_announcement(publisher *p, uint64_t number, span update, error *err) {
    fleet *f = p->fleet;
    generation_key updates = generation_updates_key(&f->served->keys, p->buckets.generation);
    generation_name name = generation_name_of(p->buckets.generation);
    double kept = fmax((double)f->settings->history / p->usual_bytes, LEAST_UPDATES_KEPT);
    const redisReply *reply = redis_ask(
        p->buckets.redis,
        REDIS_CALL(f->served->keys.lease, span_of("EVAL"),
                   {(const char *)announce_script, sizeof announce_script}, span_of("3"),
                   span_of(f->served->keys.lease), span_of(f->served->keys.head),
                   span_of(updates.text), span_of(lease_token(f->lease)), span_of(name.text),
                   REDIS_NUMBER(number), update, REDIS_NUMBER((uint64_t)kept),
                   span_of(number == 1 ? p->description : "")),
        err);
    return reply && (reply_integer(reply) == 1 ||
                     fail(err, ERROR_NOT_FOUND, "Redis has lost updates of %s", updates.text));
}

static void note_first_announcement(publisher *p) {
    fleet *f = p->fleet;
    error only_a_convenience;
    redis_ask(p->buckets.redis,
              REDIS_CALL(PUBLISHED_NAMES_KEY, span_of("SADD"), span_of(PUBLISHED_NAMES_KEY),
                         span_of(f->served->keys.name)),
              &only_a_convenience);
    atomic_fetch_add(&f->counts.generations, 1);
    log_info("published %s to replicas: %" PRIu64 " rows in %.1f s", p->changes.version.name,
             p->changes.view.rows, clock_seconds() - p->began_at);
}

static bool announce(publisher *p, error *err) {
    assert(p->stage == UNANNOUNCED && p->changes.is_update);
    fleet_counts *counts = &p->fleet->counts;
    p->usual_bytes = fmax((double)p->changes.bytes.size, 0.99 * p->usual_bytes);
    if (!run_announcement(p, p->announced + 1, p->changes.bytes, err))
        return false;
    if (p->announced++ == 0)
        note_first_announcement(p);
    atomic_fetch_add(&counts->updates, 1);
    atomic_store(&counts->published_step, p->changes.view.step);
    uint32_t buckets = p->buckets.generation.buckets;
    return buckets == MOST_BUCKETS || p->changes.view.rows / buckets < MOST_ROWS_PER_BUCKET ||
           fail(err, ERROR_NOT_FOUND, "the rows have outgrown their %u buckets", buckets);
}

static bool take(publisher *p, error *err) {
    if (p->announced > 0)
        p->take_at = clock_seconds() + (double)p->fleet->settings->publish_every / 1000;
    bool ok = changes_take(&p->changes, p->fleet->served, err);
    p->stage = !ok ? UNBEGUN : p->changes.bytes.size > 0 ? ROWS_UNSENT : IDLE;
    return ok;
}

static bool send_rows(publisher *p, error *err) {
    const model_update *rows = &p->changes.view;
    if (!buckets_write(&p->buckets, rows, p->changes.row_floats, err))
        return false;
    atomic_fetch_add(&p->fleet->counts.rows_published, rows->changed + rows->removed);
    p->stage = p->changes.is_update ? UNANNOUNCED : IDLE;
    return true;
}

static bool move_to(publisher *p, stage next) {
    p->stage = next;
    return true;
}

static bool advance(publisher *p, error *err) {
    if (!lease_check(p->fleet->lease, err))
        return false;
    switch (p->stage) {
    case UNBEGUN:
        return begin(p, err) && move_to(p, UNCREATED);
    case UNCREATED:
        return retirement_register(&p->known, p->fleet, &p->buckets, err) &&
               buckets_create(&p->buckets, err) && move_to(p, IDLE);
    case IDLE:
        return clock_seconds() < p->take_at || take(p, err);
    case ROWS_UNSENT:
        return send_rows(p, err);
    default:
        return announce(p, err) && move_to(p, IDLE);
    }
}

static bool publish(publisher *p, error *err) {
    do {
        if (!advance(p, err))
            return false;
    } while (p->stage != IDLE);
    return true;
}

/* Sweeping comes first, since a full Redis may take nothing before an old generation has gone. */
static bool work(publisher *p, error *err) {
    fleet *f = p->fleet;
    bool checks = clock_seconds() >= p->check_at;
    if (checks && !(lease_check(f->lease, err) && retirement_sweep(&p->known, f, &p->buckets, err)))
        return false;
    if (!publish(p, err))
        return false;
    if (checks && p->announced > 0 &&
        !(run_announcement(p, p->announced, span_of(""), err) && buckets_check(&p->buckets, err)))
        return false;
    p->check_at = checks ? clock_seconds() + CHECK_SECONDS : p->check_at;
    return true;
}

static void stand_aside(publisher *p) {
    version *v = serving_acquire(p->fleet->served);
    row_log_stop(v->model->tiers);
    serving_release(p->fleet->served, v);
    problem_note(&p->fleet->problem, NULL);
}

static double turn(void *context) {
    publisher *p = context;
    error err;
    if (lease_is_lost(p->fleet->lease, &err)) {
        stand_aside(p);
        return 60;
    }
    if (work(p, &err)) {
        if (p->announced > 0)
            problem_note(&p->fleet->problem, NULL);
        return p->announced > 0 ? fmin(p->take_at, p->check_at) - clock_seconds() : 0;
    }
    p->stage = err.kind == ERROR_NOT_FOUND ? UNBEGUN : p->stage;
    if (err.kind == ERROR_NOT_FOUND && p->announced > 0)
        log_info("publishing all rows anew: %s", err.message);
    else if (!chore_is_stopping(&p->chore))
        problem_note(&p->fleet->problem, &err);
    return chore_back_off(&p->chore);
}

publisher *publisher_start(fleet *f, error *err) {
    publisher *p = memory_zeroed(1, sizeof *p, err);
    if (!p)
        return NULL;
    p->fleet = f;
    p->buckets.keys = &f->served->keys;
    p->buckets.redis = redis_client_for_chore(f->served->process->redis, &p->chore, err);
    if (p->buckets.redis && chore_start(&p->chore, "clickd-publish", turn, p, err))
        return p;
    publisher_stop(p);
    return NULL;
}

/* The thread's client has been cancelled, perhaps between an update's rows and its announcement. */
static void send_last_steps(publisher *p) {
    error replicas_stay_behind;
    redis_client_destroy(p->buckets.redis);
    p->buckets.redis = redis_client_create(p->fleet->served->process->redis,
                                           (redis_patience){1, NULL}, &replicas_stay_behind);
    for (int i = 0; p->buckets.redis && i < 2; i++) {
        p->take_at = 0;
        if (!publish(p, &replicas_stay_behind))
            return;
    }
}

void publisher_stop(publisher *p) {
    if (!p)
        return;
    chore_stop(&p->chore);
    if (p->announced > 0 && p->stage >= IDLE)
        send_last_steps(p);
    redis_client_destroy(p->buckets.redis);
    arena_free(&p->buckets.memory);
    changes_free(&p->changes, p->fleet->served->placement.device);
    free(p->known.items);
    free(p->description);
    free(p);
}
