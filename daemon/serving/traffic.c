#include "daemon/serving/traffic.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/text.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

/* Clients choose the unknown names, so only so many get a count of their own. */
enum { MOST_NAMES = 256, NAME_PLACES = 2 * MOST_NAMES, MISMATCH_KINDS = 2 };

static const char *const call_names[CALL_KINDS] = {"Predict",     "SendFeedback", "Describe",
                                                   "ModelInfer",  "HttpPredict",  "HttpInfer",
                                                   "HttpFeedback"};

/* By error kind, then success. */
static const char *const code_names[] = {[ERROR_FAILED] = "INTERNAL",
                                         [ERROR_INVALID] = "INVALID_ARGUMENT",
                                         [ERROR_NOT_FOUND] = "NOT_FOUND",
                                         [ERROR_EXHAUSTED] = "RESOURCE_EXHAUSTED",
                                         [ERROR_UNAVAILABLE] = "UNAVAILABLE",
                                         [ERROR_PRECONDITION] = "FAILED_PRECONDITION",
                                         "OK"};

static const double latency_bounds[] = {1e-4,  25e-5, 5e-4, 1e-3, 25e-4, 5e-3,    0.01,
                                        0.025, 0.05,  0.1,  0.25, 1,     INFINITY};

enum { CODES = COUNT_OF(code_names), BUCKETS = COUNT_OF(latency_bounds) };

typedef atomic_uint_fast64_t counter;

typedef struct {
    counter codes[CODES], buckets[BUCKETS], nanoseconds;
} call_counts;

typedef struct {
    printable name;
    uint64_t count; /* 0 for a free place */
} name_count;

typedef struct {
    name_count places[NAME_PLACES];
    size_t names;
    uint64_t others; /* shown under the empty name */
} name_counts;

struct traffic {
    uint64_t started; /* by which the status page tells a restart */
    call_counts calls[CALL_KINDS];
    counter scores, unknown_ids, batches;
    pthread_mutex_t lock; /* guards the mismatches */
    name_counts mismatches[MISMATCH_KINDS];
};

traffic *traffic_create(error *err) {
    traffic *t = memory_zeroed(1, sizeof *t, err);
    if (!t)
        return NULL;
    t->started = clock_wall_ms();
    pthread_mutex_init(&t->lock, NULL);
    return t;
}

void traffic_destroy(traffic *t) {
    if (t)
        pthread_mutex_destroy(&t->lock);
    free(t);
}

static void add(counter *c, uint64_t amount) {
    atomic_fetch_add_explicit(c, amount, memory_order_relaxed);
}

void traffic_count_call(traffic *t, call_kind kind, const error *failure, double seconds) {
    call_counts *counts = &t->calls[kind];
    size_t code = !failure                       ? CODES - 1
                  : failure->kind == ERROR_USAGE ? ERROR_INVALID
                                                 : failure->kind;
    size_t bucket = 0;
    while (seconds > latency_bounds[bucket])
        bucket++;
    add(&counts->codes[code], 1);
    add(&counts->buckets[bucket], 1);
    add(&counts->nanoseconds, (uint64_t)(seconds * 1e9));
}

void traffic_count_scores(traffic *t, uint32_t scores, uint32_t unknown_ids) {
    add(&t->scores, scores);
    add(&t->unknown_ids, unknown_ids);
}

void traffic_count_batch(traffic *t) {
    add(&t->batches, 1);
}

/* Returns whether this is the name's first count. */
static bool count_name(name_counts *counts, const printable *name) {
    size_t at = hash_bytes(name->text, strlen(name->text)) % NAME_PLACES;
    while (counts->places[at].count > 0 && strcmp(counts->places[at].name.text, name->text) != 0)
        at = (at + 1) % NAME_PLACES;
    name_count *place = &counts->places[at];
    if (place->count == 0 && (counts->names == MOST_NAMES || !name->text[0])) {
        counts->others++;
        return false;
    }
    if (place->count++ > 0)
        return false;
    place->name = *name;
    counts->names++;
    return true;
}

static void notice_mismatch(void *context, feature_mismatch mismatch, span name) {
    traffic *t = context;
    printable shown = text_shown(name);
    pthread_mutex_lock(&t->lock);
    bool first = count_name(&t->mismatches[mismatch], &shown);
    pthread_mutex_unlock(&t->lock);
    if (first && mismatch == FEATURE_UNKNOWN)
        log_warning("a client sent \"%s\", which is no feature of the model; it is ignored",
                    shown.text);
    else if (first)
        log_warning("a client left out the feature \"%s\"; it counts as missing", shown.text);
}

feature_observer traffic_feature_observer(traffic *t) {
    return (feature_observer){notice_mismatch, t};
}

static void write_latencies(const call_counts *counts, metric_label method, exposition *out) {
    uint64_t total = 0;
    for (size_t i = 0; i < BUCKETS; i++) {
        char bound[16] = "+Inf";
        if (isfinite(latency_bounds[i]))
            snprintf(bound, sizeof bound, "%g", latency_bounds[i]);
        total += atomic_load(&counts->buckets[i]);
        exposition_sample(out, "_bucket", LABELS(method, {"le", bound}), (double)total);
    }
    exposition_sample(out, "_sum", LABELS(method), (double)atomic_load(&counts->nanoseconds) / 1e9);
    exposition_sample(out, "_count", LABELS(method), (double)total);
}

static void write_calls(traffic *t, exposition *out) {
    exposition_family(out, "clickd_requests_total", "counter", "Calls, by their gRPC status code.");
    for (size_t kind = 0; kind < CALL_KINDS; kind++)
        for (size_t code = 0; code < CODES; code++)
            if (code_names[code])
                exposition_sample(out, "",
                                  LABELS({"method", call_names[kind]}, {"code", code_names[code]}),
                                  (double)atomic_load(&t->calls[kind].codes[code]));
    exposition_family(out, "clickd_request_duration_seconds", "histogram",
                      "Time from taking a call to its reply.");
    for (size_t kind = 0; kind < CALL_KINDS; kind++)
        write_latencies(&t->calls[kind], (metric_label){"method", call_names[kind]}, out);
}

static void write_names(const name_counts *counts, exposition *out) {
    for (const name_count *n = counts->places; n < counts->places + NAME_PLACES; n++)
        if (n->count > 0)
            exposition_sample(out, "", LABELS({"feature", n->name.text}), (double)n->count);
    exposition_sample(out, "", LABELS({"feature", ""}), (double)counts->others);
}

void traffic_write_metrics(traffic *t, exposition *out) {
    write_calls(t, out);
    exposition_counter(out, "clickd_scores_total", "Candidates scored.", atomic_load(&t->scores));
    exposition_counter(out, "clickd_scoring_batches_total",
                       "Batches scored: one for each request that has candidates.",
                       atomic_load(&t->batches));
    exposition_counter(out, "clickd_unknown_ids_total",
                       "Ids without a row, counted once per request.",
                       atomic_load(&t->unknown_ids));
    pthread_mutex_lock(&t->lock);
    exposition_family(out, "clickd_unknown_features_total", "counter",
                      "Messages with a column that is no feature of the model.");
    write_names(&t->mismatches[FEATURE_UNKNOWN], out);
    exposition_family(out, "clickd_absent_features_total", "counter",
                      "Messages that left out a feature of the model.");
    write_names(&t->mismatches[FEATURE_ABSENT], out);
    pthread_mutex_unlock(&t->lock);
}

static json_t *call_to_json(const call_counts *counts) {
    json_t *buckets = json_array();
    int failed = 0;
    uint64_t errors = 0;
    for (size_t code = 0; code < CODES - 1; code++)
        errors += atomic_load(&counts->codes[code]);
    for (size_t i = 0; i < BUCKETS; i++)
        failed |= json_array_append_new(buckets,
                                        json_integer((json_int_t)atomic_load(&counts->buckets[i])));
    return json_pack("{sI sf so}", "errors", (json_int_t)errors, "seconds",
                     (double)atomic_load(&counts->nanoseconds) / 1e9, "buckets",
                     json_unless_failed(buckets, failed));
}

static json_t *names_to_json(const name_counts *counts) {
    json_t *names = json_array();
    int failed = 0;
    for (const name_count *n = counts->places; n < counts->places + NAME_PLACES; n++)
        if (n->count > 0)
            failed |=
                json_array_append_new(names, json_pack("[sI]", n->name.text, (json_int_t)n->count));
    return json_unless_failed(names, failed);
}

json_t *traffic_to_json(traffic *t) {
    json_t *calls = json_object(), *bounds = json_array();
    int failed = 0;
    for (size_t kind = 0; kind < CALL_KINDS; kind++)
        failed |= json_object_set_new(calls, call_names[kind], call_to_json(&t->calls[kind]));
    for (size_t i = 0; i < BUCKETS; i++)
        failed |= json_array_append_new(bounds, json_figure(latency_bounds[i]));
    pthread_mutex_lock(&t->lock);
    json_t *ignored = names_to_json(&t->mismatches[FEATURE_UNKNOWN]);
    pthread_mutex_unlock(&t->lock);
    return json_pack("{sI so so so sI}", "started", (json_int_t)t->started, "calls",
                     json_unless_failed(calls, failed), "bucket_bounds", bounds, "ignored_columns",
                     ignored, "scores", (json_int_t)atomic_load(&t->scores));
}
