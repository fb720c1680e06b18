#include "daemon/fleet/lease.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/threads/chore.h"
#include "daemon/net/redis/client.h"

#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

enum { RENEWALS_PER_LEASE = 5 };

static const unsigned char lease_script[] = {
#include "daemon/fleet/lease.lua.inc"
};

static const char release_script[] =
    "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end";

struct lease {
    fleet *fleet;
    chore chore;
    redis_client *redis;
    char token[40], who[384];
    uint64_t epoch;
    bool is_replaced; /* another folder has had the lease since this one */

    pthread_mutex_t lock; /* guards the rest */
    double held_until;
    bool is_lost;
    error fault; /* of the last renewal */
    stream_id_text kept_from;
};

static double lease_seconds(const lease *l) {
    return (double)l->fleet->settings->lease / 1000;
}

/* The token names the folder by its journal, host and inode, so that a copy counts as another. */
static void name_holder(lease *l) {
    const fleet *f = l->fleet;
    char host[128] = "";
    struct stat folder = {0};
    gethostname(host, sizeof host - 1);
    fstat(f->served->state.descriptor, &folder);
    uint64_t identity[] = {journal_summarize(f->served->journal).id, hash_bytes(host, strlen(host)),
                           folder.st_ino};
    snprintf(l->token, sizeof l->token, "%016" PRIx64 "%016" PRIx64,
             hash_bytes(identity, sizeof identity), hash_entropy());
    snprintf(l->who, sizeof l->who, "%.200s on %s", f->served->state.path.text, host);
}

static const redisReply *ask_for_lease(lease *l, error *err) {
    const fleet *f = l->fleet;
    group_name group = stream_group_of(f->served->journal);
    return redis_ask(l->redis,
                     REDIS_CALL(f->served->keys.lease, span_of("EVAL"),
                                {(const char *)lease_script, sizeof lease_script}, span_of("2"),
                                span_of(f->served->keys.lease), span_of(f->served->keys.learners),
                                span_of(l->token), REDIS_NUMBER(l->epoch),
                                REDIS_NUMBER(f->settings->lease), span_of(group.text),
                                span_of(l->who)),
                     err);
}

/* The lease is counted from before the request, so it ends here no later than in Redis. */
static bool renew(lease *l) {
    double asked_at = clock_seconds();
    error fault = ERROR_OF(ERROR_UNAVAILABLE, "the lease has lapsed");
    const redisReply *reply = ask_for_lease(l, &fault);
    bool is_held = reply_integer(reply) > 0;
    l->is_replaced = reply_count(reply) > 0;
    span other = reply_text(l->is_replaced ? reply_item(reply, 0) : reply);
    if (other.data)
        error_set(&fault, ERROR_PRECONDITION, "another learner %s of \"%s\": %s",
                  l->is_replaced ? "has taken over the fleet" : "has the lease",
                  l->fleet->served->keys.name, span_printable(other).text);
    pthread_mutex_lock(&l->lock);
    l->fault = fault;
    l->is_lost = other.data != NULL;
    if (reply)
        l->held_until = is_held ? asked_at + lease_seconds(l) : 0;
    pthread_mutex_unlock(&l->lock);
    if (is_held && l->epoch != (uint64_t)reply->integer)
        log_info("holding the lease of \"%s\", in epoch %lld", l->fleet->served->keys.name,
                 reply->integer);
    l->epoch = is_held ? (uint64_t)reply->integer : l->epoch;
    return is_held;
}

static double turn(void *context) {
    lease *l = context;
    double pause = lease_seconds(l) / RENEWALS_PER_LEASE;
    error reason;
    if (lease_is_lost(l, &reason) || renew(l))
        return fmin(pause, 1);
    if (lease_is_lost(l, &reason))
        log_warning("%s", reason.message);
    return fmin(pause, 0.2);
}

static void destroy(lease *l) {
    redis_client_destroy(l->redis);
    pthread_mutex_destroy(&l->lock);
    free(l);
}

lease *lease_start(fleet *f, error *err) {
    lease *l = memory_zeroed(1, sizeof *l, err);
    if (!l)
        return NULL;
    l->fleet = f;
    l->chore.is_urgent = true; /* otherwise heavy traffic could make the lease lapse */
    pthread_mutex_init(&l->lock, NULL);
    name_holder(l);
    redis_patience patience = {fmin(lease_seconds(l) / 3, 3), NULL};
    l->redis = redis_client_create(f->served->process->redis, patience, err);
    if (l->redis && !renew(l) && l->is_lost)
        error_set(err, ERROR_PRECONDITION, "%s. %s", l->fault.message,
                  l->is_replaced
                      ? "This folder lacks what was learned since; start a new one from the newest "
                        "snapshot"
                      : "Stop that one first, or if it is dead, wait for its fleet.lease to end");
    else if (l->redis && chore_start(&l->chore, "clickd-lease", turn, l, err))
        return l;
    destroy(l);
    return NULL;
}

void lease_stop(lease *l) {
    if (!l)
        return;
    chore_stop(&l->chore);
    const char *key = l->fleet->served->keys.lease;
    error lapses;
    if (lease_check(l, &lapses))
        redis_ask(l->redis,
                  REDIS_CALL(key, span_of("EVAL"), span_of(release_script), span_of("1"),
                             span_of(key), span_of(l->token)),
                  &lapses);
    destroy(l);
}

const char *lease_token(const lease *l) {
    return l->token;
}

bool lease_check(lease *l, error *err) {
    pthread_mutex_lock(&l->lock);
    bool is_held = clock_seconds() < l->held_until;
    if (!is_held)
        *err = l->fault;
    pthread_mutex_unlock(&l->lock);
    return is_held;
}

bool lease_is_lost(lease *l, error *reason) {
    if (!l)
        return false;
    pthread_mutex_lock(&l->lock);
    bool is_lost = l->is_lost;
    if (is_lost)
        error_set(reason, ERROR_PRECONDITION,
                  "%s. This one still scores, but takes no feedback and publishes nothing; stop it",
                  l->fault.message);
    pthread_mutex_unlock(&l->lock);
    return is_lost;
}

const char *lease_state(lease *l) {
    error unused;
    return lease_check(l, &unused) ? "held" : lease_is_lost(l, &unused) ? "lost" : "lapsed";
}

void lease_keep_from(lease *l, stream_id after) {
    pthread_mutex_lock(&l->lock);
    l->kept_from = stream_id_format(after);
    pthread_mutex_unlock(&l->lock);
}

stream_id_text lease_kept_from(lease *l) {
    pthread_mutex_lock(&l->lock);
    stream_id_text kept = l->kept_from;
    pthread_mutex_unlock(&l->lock);
    return kept;
}
