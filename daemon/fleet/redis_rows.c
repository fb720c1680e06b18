#include "daemon/fleet/redis_rows.h"

#include "base/clock.h"
#include "daemon/net/redis/client.h"

#include <math.h>

/* Building and reading commands takes time too, so a large read looks at the clock in between. */
enum { ROWS_AT_ONCE = 1024, WORDS_BEFORE_FIELDS = 3 };

#define PREPARING_SECONDS 0.2
#define SILENCE_SECONDS 2.0

typedef struct {
    uint32_t bucket;
    remote_row *row;
} placed_row;

typedef struct {
    const redis_rows *source;
    redis_client *redis;
    placed_row rows[ROWS_AT_ONCE]; /* by bucket, as the calls' fields are */
    redis_call calls[ROWS_AT_ONCE];
    generation_key keys[ROWS_AT_ONCE];
    span words[(WORDS_BEFORE_FIELDS + 1) * ROWS_AT_ONCE];
} reader;

static void *open_reader(void *context, error *err) {
    const redis_rows *source = context;
    reader *r = memory_zeroed(1, sizeof *r, err);
    if (!r)
        return NULL;
    r->source = source;
    redis_patience patience = {fmax(SILENCE_SECONDS, source->budget), NULL};
    r->redis = redis_client_create(source->map, patience, err);
    if (!r->redis) {
        free(r);
        return NULL;
    }
    redis_client_prepare(r->redis,
                         fmin(clock_seconds() + PREPARING_SECONDS, source->patient_until));
    return r;
}

static void close_reader(void *context) {
    redis_client_destroy(((reader *)context)->redis);
    free(context);
}

static int compare_buckets(const void *a, const void *b) {
    uint32_t first = ((const placed_row *)a)->bucket, second = ((const placed_row *)b)->bucket;
    return (first > second) - (first < second);
}

/* Builds one HMGET for each bucket, and returns the number of calls. */
static size_t build_calls(reader *r, remote_row *rows, size_t count) {
    const redis_rows *source = r->source;
    for (size_t i = 0; i < count; i++)
        r->rows[i] =
            (placed_row){generation_bucket_of(source->generation, rows[i].row->key), &rows[i]};
    qsort(r->rows, count, sizeof *r->rows, compare_buckets);
    size_t calls = 0;
    span *word = r->words;
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || r->rows[i].bucket != r->rows[i - 1].bucket) {
            r->keys[calls] =
                generation_bucket_key(source->keys, source->generation, r->rows[i].bucket);
            span key = span_of(r->keys[calls].text);
            r->calls[calls++] = (redis_call){key, word, .count = WORDS_BEFORE_FIELDS};
            *word++ = span_of("HMGET");
            *word++ = key;
            *word++ = span_of(WRITES_FIELD);
        }
        *word++ = row_field(&r->rows[i].row->row->key);
        r->calls[calls - 1].count++;
    }
    return calls;
}

/* A value that is no finite row counts as no answer. */
static void take_value(remote_row *wanted, const redisReply *value, uint32_t floats) {
    span bytes = reply_text(value);
    wanted->answered = !bytes.data;
    if (!bytes.data || bytes.size != floats * sizeof(float))
        return;
    float *values = memcpy(wanted->row->values, bytes.data, bytes.size);
    bool finite = true;
    for (uint32_t i = 0; i < floats; i++)
        finite &= isfinite(values[i]) != 0;
    wanted->answered = wanted->row->found = finite;
}

static void read_some(reader *r, remote_row *rows, size_t count, double deadline) {
    size_t calls = build_calls(r, rows, count);
    redis_run_until(r->redis, r->calls, calls, deadline);
    const placed_row *next = r->rows;
    for (const redis_call *call = r->calls; call < r->calls + calls; call++) {
        size_t fields = call->count - WORDS_BEFORE_FIELDS;
        bool has_bucket =
            reply_count(call->reply) == fields + 1 && reply_text(reply_item(call->reply, 0)).data;
        for (size_t i = 0; has_bucket && i < fields; i++)
            take_value(next[i].row, reply_item(call->reply, i + 1), r->source->row_floats);
        next += fields;
    }
}

static void read_rows(void *context, remote_row *rows, size_t count, bool patient) {
    reader *r = context;
    double deadline = patient ? r->source->patient_until : clock_seconds() + r->source->budget;
    for (size_t first = 0; first < count && clock_seconds() < deadline; first += ROWS_AT_ONCE)
        read_some(r, rows + first, size_min(count - first, ROWS_AT_ONCE), deadline);
}

row_remote redis_rows_as_remote(redis_rows *rows) {
    return (row_remote){open_reader, read_rows, close_reader, rows};
}
