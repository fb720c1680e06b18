#include "daemon/fleet/forwarder.h"

#include "daemon/fleet/replica.h"
#include "daemon/net/redis/client.h"

enum { MOST_WAITING_BYTES = 64 << 20, LEAST_BATCH_BYTES = 256, SCRIPT_WORDS = 4 };

#define SILENCE_SECONDS 2.0

/* A script, so that a request's events are added all or none. */
static const char add_script[] =
    "for i = 1, #ARGV, 2 do redis.call('XADD', KEYS[1], '*', ARGV[i], ARGV[i + 1]) end return 1";

struct forwarder {
    service *service;
    work_queue *queue;
    redis_client *redis;
    arena memory; /* of the batches at hand */
};

static journal_batch *next_of(const journal_batch *b) {
    return (journal_batch *)b->item.next;
}

static const char *stream_key(forwarder *f, error *err) {
    version *v = serving_acquire(&f->service->serving);
    const char *key = arena_copy(&f->memory, span_of(v->replica->description.stream), err);
    serving_release(&f->service->serving, v);
    return key;
}

static bool build_call(forwarder *f, const char *key, const journal_batch *b, redis_call *call,
                       error *err) {
    size_t count = SCRIPT_WORDS + 2 * b->count;
    span *words = arena_allocate(&f->memory, count, sizeof *words, err);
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

/* A call for each batch, or NULL. `err` is for those that got no good reply. */
static redis_call *send_batches(forwarder *f, journal_batch *batches, error *err) {
    size_t count = 0;
    for (const journal_batch *b = batches; b; b = next_of(b))
        count++;
    arena_reset(&f->memory);
    const char *key = stream_key(f, err);
    redis_call *calls = key ? arena_allocate(&f->memory, count, sizeof *calls, err) : NULL;
    for (redis_call *call = calls; calls && batches; batches = next_of(batches))
        if (!build_call(f, key, batches, call++, err))
            return NULL;
    if (calls && !redis_run(f->redis, calls, count, err))
        error_add_place(err, "cannot pass feedback on to Redis");
    return calls;
}

static void forward(void *context, work_item *items) {
    forwarder *f = context;
    error err = ERROR_OF(ERROR_UNAVAILABLE, "an unexpected reply from Redis");
    const redis_call *call = send_batches(f, (journal_batch *)items, &err);
    for (journal_batch *b = (journal_batch *)items, *next; b; b = next) {
        next = next_of(b);
        bool added = call && reply_integer(call++->reply) == 1;
        for (size_t i = 0; added && i < b->count; i++)
            atomic_fetch_add(&f->service->counts.forwarded, journal_record_items(&b->records[i]));
        b->done(b, added ? NULL : &err);
    }
}

forwarder *forwarder_start(service *s, error *err) {
    forwarder *f = memory_zeroed(1, sizeof *f, err);
    if (!f)
        return NULL;
    f->service = s;
    f->redis = redis_client_create(s->redis, (redis_patience){SILENCE_SECONDS, NULL}, err);
    f->queue =
        f->redis ? work_queue_start("clickd-forward", MOST_WAITING_BYTES, forward, f, err) : NULL;
    if (f->queue)
        return f;
    forwarder_stop(f);
    return NULL;
}

void forwarder_stop(forwarder *f) {
    if (!f)
        return;
    work_queue_stop(f->queue);
    redis_client_destroy(f->redis);
    arena_free(&f->memory);
    free(f);
}

bool forwarder_submit(forwarder *f, journal_batch *events, error *err) {
    atomic_fetch_add(&f->service->counts.rejected, events->rejected);
    if (events->count == 0) {
        events->done(events, NULL);
        return true;
    }
    events->item = (work_item){.cost = LEAST_BATCH_BYTES};
    for (size_t i = 0; i < events->count; i++)
        events->item.cost += events->records[i].payload.size;
    return work_queue_push(f->queue, &events->item, err);
}
