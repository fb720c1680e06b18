#include "daemon/fleet/forwarder.h"

#include "daemon/fleet/replica.h"
#include "daemon/net/redis/client.h"

enum { MOST_WAITING_BYTES = 64 << 20, LEAST_BATCH_BYTES = 256, SCRIPT_WORDS = 4 };

#define SILENCE_SECONDS 2.0

/* A script, so that a request's events are added all or none. */
static const char add_script[] =
    "for i = 1, #ARGV, 2 do redis.call('XADD', KEYS[1], '*', ARGV[i], ARGV[i + 1]) end return 1";

struct forwarder {
    fleet *fleet;
    work_queue *queue;
    redis_client *redis;
    arena memory; /* of the batches at hand */
};

static journal_batch *next_of(const journal_batch *b) {
    return (journal_batch *)b->item.next;
}

static const char *stream_key(forwarder *own, error *err) {
    version *v = serving_acquire(own->fleet->served);
    const char *key = arena_copy(&own->memory, span_of(v->replica->description.stream), err);
    serving_release(own->fleet->served, v);
    return key;
}

static bool build_call(forwarder *own, const char *key, const journal_batch *b, redis_call *call,
                       error *err) {
    size_t count = SCRIPT_WORDS + 2 * b->count;
    span *words = arena_allocate(&own->memory, count, sizeof *words, err);
    if (!words)
        return false;
    const span start[SCRIPT_WORDS] = {span_of("EVAL"), span_of(add_script), span_of("1"),
                                      span_of(key)};
    *call = (redis_call){span_of(key), words, .count = count};
    words = mempcpy(words, start, sizeof start);
    for (const journal_record *r = b->records; r < b->records + b->count; r++) {
        *words++ = span_of(r->kind == RECORD_JSON ? "json" : "pb");
        *words++ = r->payload;
    }
    return true;
}

/* Sends one call for each batch, and returns the calls, or NULL. `err` explains any call that got
 * no good reply. */
static redis_call *send_batches(forwarder *own, journal_batch *batches, error *err) {
    size_t count = 0;
    for (const journal_batch *b = batches; b; b = next_of(b))
        count++;
    arena_reset(&own->memory);
    const char *key = stream_key(own, err);
    redis_call *calls = key ? arena_allocate(&own->memory, count, sizeof *calls, err) : NULL;
    for (redis_call *call = calls; calls && batches; batches = next_of(batches))
        if (!build_call(own, key, batches, call++, err))
            return NULL;
    if (calls && !redis_run(own->redis, calls, count, err))
        error_add_place(err, "cannot pass feedback on to Redis");
    return calls;
}

static void forward(void *context, work_item *items) {
    forwarder *own = context;
    error err = ERROR_OF(ERROR_UNAVAILABLE, "an unexpected reply from Redis");
    const redis_call *call = send_batches(own, (journal_batch *)items, &err);
    for (journal_batch *b = (journal_batch *)items, *next; b; b = next) {
        next = next_of(b);
        bool added = call && reply_integer(call++->reply) == 1;
        for (size_t i = 0; added && i < b->count; i++)
            atomic_fetch_add(&own->fleet->counts.forwarded, journal_record_items(&b->records[i]));
        b->done(b, added ? NULL : &err);
    }
}

forwarder *forwarder_start(fleet *f, error *err) {
    forwarder *own = memory_zeroed(1, sizeof *own, err);
    if (!own)
        return NULL;
    own->fleet = f;
    own->redis = redis_client_create(f->served->process->redis,
                                     (redis_patience){SILENCE_SECONDS, NULL}, err);
    own->queue = own->redis
                     ? work_queue_start("clickd-forward", MOST_WAITING_BYTES, forward, own, err)
                     : NULL;
    if (own->queue)
        return own;
    forwarder_stop(own);
    return NULL;
}

void forwarder_stop(forwarder *own) {
    if (!own)
        return;
    work_queue_stop(own->queue);
    redis_client_destroy(own->redis);
    arena_free(&own->memory);
    free(own);
}

bool forwarder_submit(forwarder *own, journal_batch *events, error *err) {
    atomic_fetch_add(&own->fleet->counts.rejected, events->rejected);
    if (events->count == 0) {
        events->done(events, NULL);
        return true;
    }
    events->item = (work_item){.cost = LEAST_BATCH_BYTES};
    for (size_t i = 0; i < events->count; i++)
        events->item.cost += events->records[i].payload.size;
    return work_queue_push(own->queue, &events->item, err);
}
