#include "ops/bench/driver/session.h"

#include "base/clock.h"
#include "cache/cache_filler.h"
#include "ops/bench/driver/lanes.h"
#include "ops/bench/recorder/counts.h"

#include <errno.h>

enum { COMMAND, FILE_NAME, FIRST, COUNT, SCORES, MOST_WORDS, LANE_COUNT = FILE_NAME };

typedef struct {
    timed_model timed;
    lane_list lanes;
    size_t lane_count; /* that `score` uses; 0 for the plain scorer on this thread */
    bool may_learn;
    message_file file;
    const char *words[MOST_WORDS]; /* of the line at hand; NULL after the last */
} session;

bool parse_count(const char *text, uint64_t *count, error *err) {
    errno = 0;
    *count = strtoull(text, NULL, 10);
    return (span_is_digits(span_of(text)) && errno == 0) ||
           fail(err, ERROR_USAGE, "\"%s\" is not a count", span_printable(span_of(text)).text);
}

static bool answer(json_t *document, error *err) {
    arena memory = {0};
    const char *text = json_text(document, false, &memory, err);
    bool ok = text && ((puts(text) >= 0 && fflush(stdout) == 0) ||
                       fail_errno(err, "cannot write to standard output"));
    json_decref(document);
    arena_free(&memory);
    return ok;
}

static bool read_range(session *s, message_range *range, error *err) {
    uint64_t first, count;
    if (!s->words[COUNT])
        return fail(err, ERROR_USAGE, "it needs FILE FIRST COUNT [SCORES]");
    if (!parse_count(s->words[FIRST], &first, err) || !parse_count(s->words[COUNT], &count, err) ||
        !message_file_open(&s->file, s->words[FILE_NAME], err))
        return false;
    size_t held = message_file_count(&s->file);
    if (count == 0 || first > held || count > held - first)
        return fail(err, ERROR_USAGE, "%s has %zu messages; ask for one or more of those",
                    s->file.path.text, held);
    *range = (message_range){.file = &s->file, .first = first, .count = count};
    if (!s->words[SCORES])
        return true;
    range->scores = fopen(s->words[SCORES], "wb");
    return range->scores || fail_errno(err, "cannot write to %s", s->words[SCORES]);
}

typedef bool range_timer(session *s, message_range range, timing *result, error *err);

static bool score(session *s, message_range range, timing *result, error *err) {
    return s->lane_count > 0
               ? time_lanes(&s->lanes, s->timed.model, s->lane_count, range, result, err)
               : time_scoring(&s->timed, range, result, err);
}

static bool learn(session *s, message_range range, timing *result, error *err) {
    return time_learning(&s->timed, range, result, err);
}

static bool choose_lanes(session *s, error *err) {
    uint64_t count;
    if (!s->words[LANE_COUNT] || !parse_count(s->words[LANE_COUNT], &count, err) ||
        count > MOST_LANES)
        return fail(err, ERROR_USAGE, "it needs a count from 0 to %d", MOST_LANES);
    s->lane_count = count;
    return true;
}

static bool time_words(session *s, range_timer *timer, timing *result, error *err) {
    message_range range = {0};
    bool ok = read_range(s, &range, err) && timer(s, range, result, err);
    if (range.scores && fclose(range.scores) != 0 && ok)
        return fail_errno(err, "cannot write to %s", s->words[SCORES]);
    return ok;
}

enum { KEYS_AT_ONCE = 1024 };

/* Offers the cache every row of the store, in key order. */
static bool offer_all(row_tiers *tiers, cache_filler *filler, error *err) {
    listed_row rows[KEYS_AT_ONCE];
    row_key keys[KEYS_AT_ONCE];
    size_t count;
    for (row_key from = {0};; from = row_key_next(keys[count - 1])) {
        if (!row_tiers_list(tiers, from, rows, KEYS_AT_ONCE, &count, err))
            return false;
        if (count == 0)
            return true;
        for (size_t i = 0; i < count; i++)
            keys[i] = rows[i].key;
        if (!cache_filler_offer(filler, keys, count, err))
            return false;
    }
}

static bool preload(session *s, timing *result, error *err) {
    double start = clock_seconds();
    cache_filler *filler = cache_filler_create(s->timed.model->tiers, err);
    bool ok = filler && offer_all(s->timed.model->tiers, filler, err);
    cache_filler_destroy(filler);
    result->seconds = clock_seconds() - start;
    return ok;
}

static bool perform(session *s, timing *result, error *err) {
    span command = span_of(s->words[COMMAND]);
    if (span_is(command, "preload"))
        return preload(s, result, err);
    if (span_is(command, "score"))
        return time_words(s, score, result, err);
    if (span_is(command, "lanes"))
        return choose_lanes(s, err);
    if (span_is(command, "commit"))
        return time_commit(&s->timed, result, err);
    if (!span_is(command, "learn"))
        return fail(err, ERROR_USAGE, "the commands are preload, score, lanes, learn and commit");
    if (!s->may_learn)
        return fail(err, ERROR_USAGE, "that would change the store; run a checkpoint instead");
    return time_words(s, learn, result, err);
}

static json_int_t lookups_between(row_statistics before, row_statistics after, row_tier tier) {
    return (json_int_t)(after.lookups[tier] - before.lookups[tier]);
}

/* What this thread has asked of CUDA since `before`. Empty unless the plug-in is the recorder. */
static json_t *cuda_use_since(const recorded_counts *before) {
    static const char *const names[RECORDED_KINDS] = {
        [RECORDED_CALLS] = "cuda_calls",
        [RECORDED_LAUNCHES] = "launches",
        [RECORDED_GRAPH_LAUNCHES] = "graph_launches",
        [RECORDED_UPLOADS] = "uploads",
        [RECORDED_DOWNLOADS] = "downloads",
        [RECORDED_UPLOADED_BYTES] = "uploaded_bytes",
        [RECORDED_DOWNLOADED_BYTES] = "downloaded_bytes",
        [RECORDED_WAITS] = "waits",
        [RECORDED_ALLOCATIONS] = "allocations",
    };
    recorded_counts now;
    json_t *use = json_object();
    if (!recorder_read_counts(&now))
        return use;
    int failed = 0;
    for (size_t i = 0; i < RECORDED_KINDS; i++)
        failed |= json_object_set_new(use, names[i],
                                      json_integer((json_int_t)(now.of[i] - before->of[i])));
    return json_unless_failed(use, failed);
}

static bool obey(session *s, error *err) {
    timing t = {0};
    recorded_counts recorded = {0};
    recorder_read_counts(&recorded);
    row_statistics before = row_tiers_statistics(s->timed.model->tiers);
    if (!perform(s, &t, err))
        return fail_at(err, "%s", s->words[COMMAND]);
    row_statistics after = row_tiers_statistics(s->timed.model->tiers);
    json_int_t hits = lookups_between(before, after, TIER_CACHE);
    json_int_t misses =
        lookups_between(before, after, TIER_BUFFER) + lookups_between(before, after, TIER_STORE);
    return answer(json_pack("{sI sf sf sf sI sf sI sI sI so}", "rows", (json_int_t)t.examples,
                            "seconds", t.seconds, "median_seconds", t.median_seconds,
                            "median_cpu_seconds", t.median_cpu_seconds, "commits",
                            (json_int_t)t.commits, "commit_seconds", t.commit_seconds, "hits", hits,
                            "misses", misses, "cached", (json_int_t)after.cached, "recorded",
                            cuda_use_since(&recorded)),
                  err);
}

/* A line with a tab is split at tabs alone, so that its paths may have spaces. */
static bool split(session *s, char *line, error *err) {
    const char *gaps = strchr(line, '\t') ? "\t\n" : " \n";
    char *rest;
    for (size_t i = 0; i < MOST_WORDS; i++)
        s->words[i] = strtok_r(i == 0 ? line : NULL, gaps, &rest);
    return !strtok_r(NULL, gaps, &rest) ||
           fail(err, ERROR_USAGE, "%s: too many words", s->words[COMMAND]);
}

bool session_run(model *m, unsigned threads, bool may_learn, error *err) {
    session s = {.timed = {.model = m, .threads = threads}, .may_learn = may_learn};
    char *line = NULL;
    size_t room = 0;
    bool ok = answer(json_pack("{ss ss sI}", "device", m->device->name, "description",
                               m->device->description, "rows", (json_int_t)m->opened_at.rows),
                     err);
    while (ok && getline(&line, &room, stdin) >= 0)
        ok = split(&s, line, err) && (!s.words[COMMAND] || obey(&s, err));
    free(line);
    message_file_close(&s.file);
    lane_list_free(&s.lanes);
    timed_model_free(&s.timed);
    return ok;
}
