#include "daemon/fleet/retirement.h"

#include "base/clock.h"
#include "daemon/fleet/lease.h"

#include <math.h>

/* Only the lease's holder sees the list, so no learner can remove a successor's generation. Returns
 * the generation that is followed, and the list. */
static const char list_script[] =
    "if redis.call('GET', KEYS[1]) ~= ARGV[1] then "
    "  return redis.error_reply('the lease has lapsed') end "
    "if ARGV[2] then redis.call('HSET', KEYS[3], ARGV[2], ARGV[3]) end "
    "return {redis.call('HGET', KEYS[2], 'generation') or '', redis.call('HGETALL', KEYS[3])}";

static const redisReply *ask_for_list(fleet *f, redis_client *redis, const generation *added,
                                      error *err) {
    const redis_keys *keys = &f->served->keys;
    generation g = added ? *added : (generation){0};
    generation_name name = generation_name_of(g);
    redis_call call =
        REDIS_CALL(keys->lease, span_of("EVAL"), span_of(list_script), span_of("3"),
                   span_of(keys->lease), span_of(keys->head), span_of(keys->generations),
                   span_of(lease_token(f->lease)), span_of(name.text), REDIS_NUMBER(g.buckets));
    call.count -= added ? 0 : 2;
    return redis_ask(redis, call, err);
}

static known_generation *find(const generation_list *known, generation g) {
    for (size_t i = 0; i < known->count; i++)
        if (known->items[i].generation.id == g.id)
            return &known->items[i];
    return NULL;
}

static bool remember(generation_list *known, generation g, error *err) {
    if (find(known, g) || !generation_is_sound(g))
        return true;
    if (!array_reserve(known, known->count + 1, err))
        return false;
    known->items[known->count++] = (known_generation){g, INFINITY};
    return true;
}

bool retirement_register(generation_list *known, fleet *f, bucket_set *buckets, error *err) {
    return remember(known, buckets->generation, err) &&
           ask_for_list(f, buckets->redis, &buckets->generation, err);
}

void retirement_hasten(generation_list *known, generation g) {
    known_generation *found = find(known, g);
    if (found)
        found->remove_at = 0;
}

static uint64_t number_in(const redisReply *reply, int base) {
    span text = reply_text(reply);
    return text.data ? strtoull(text.data, NULL, base) : 0;
}

static bool remove_generation(fleet *f, bucket_set *buckets, generation g, error *err) {
    generation_key updates = generation_updates_key(&f->served->keys, g);
    generation_name name = generation_name_of(g);
    const char *list = f->served->keys.generations;
    redis_call calls[] = {REDIS_CALL(updates.text, span_of("UNLINK"), span_of(updates.text)),
                          REDIS_CALL(list, span_of("HDEL"), span_of(list), span_of(name.text))};
    return buckets_remove(buckets, g, err) && redis_run(buckets->redis, calls, 2, err);
}

bool retirement_sweep(generation_list *known, fleet *f, bucket_set *buckets, error *err) {
    const redisReply *reply = ask_for_list(f, buckets->redis, NULL, err);
    const redisReply *list = reply_item(reply, 1);
    uint64_t followed = number_in(reply_item(reply, 0), 16);
    bool ok = reply != NULL;
    for (size_t i = 0; ok && i + 1 < reply_count(list); i += 2)
        ok = remember(known,
                      (generation){number_in(reply_item(list, i), 16),
                                   (uint32_t)number_in(reply_item(list, i + 1), 10)},
                      err);
    for (size_t i = known->count; ok && i-- > 0;) {
        known_generation *old = &known->items[i];
        double now = clock_seconds(), grace = (double)f->settings->keep_old / 1000;
        bool is_used =
            old->generation.id == followed || old->generation.id == buckets->generation.id;
        old->remove_at = is_used ? INFINITY : fmin(old->remove_at, now + grace);
        if (now < old->remove_at)
            continue;
        ok = remove_generation(f, buckets, old->generation, err);
        if (ok)
            *old = known->items[--known->count];
    }
    return ok;
}
