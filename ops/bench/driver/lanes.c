#include "ops/bench/driver/lanes.h"

#include "base/clock.h"
#include "base/threads/thread.h"

#include <math.h>
#include <sched.h>
#include <stdatomic.h>

typedef struct {
    columns input;
    float *scores; /* NULL if they are not wanted */
    double start, end;
} request;

typedef struct {
    request *requests;
    size_t count;
    atomic_size_t next;
    atomic_size_t absent; /* lanes that have yet to reach their cores */
} queue;

typedef struct {
    timed_model *lane;
    queue *queue;
    size_t number;
    thread thread;
    bool ok;
    error failure;
} runner;

void lane_list_free(lane_list *lanes) {
    for (size_t i = 0; i < MOST_LANES; i++)
        timed_model_free(&lanes->items[i]);
}

static bool open_lane(timed_model *lane, model *m, error *err) {
    lane->model = m;
    if (!lane->scorer)
        lane->scorer = scorer_create_urgent(m, err);
    return lane->scorer && timed_model_need_encoder(lane, err);
}

/* A round is over before Linux would have spread the threads by itself. */
static bool move_to_own_core(size_t number, error *err) {
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0)
        return fail_errno(err, "cannot list the cores");
    size_t own = number % (size_t)CPU_COUNT(&cores), seen = 0;
    for (int core = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, &cores) && seen++ != own)
            CPU_CLR(core, &cores);
    return sched_setaffinity(0, sizeof cores, &cores) == 0 ||
           fail_errno(err, "cannot move a lane to its core");
}

static bool answer(timed_model *lane, request *r, error *err) {
    const float *scores;
    r->start = clock_seconds();
    if (!encoder_take_request(lane->encoder, &r->input, &lane->examples, err) ||
        !timed_model_score(lane, &scores, err))
        return false;
    r->end = clock_seconds();
    if (r->scores)
        memcpy(r->scores, scores, r->input.count * sizeof *scores);
    return true;
}

static void *run_lane(void *context) {
    runner *r = context;
    queue *q = r->queue;
    bool ok = move_to_own_core(r->number, &r->failure);
    q->absent--;
    while (q->absent > 0)
        sched_yield();
    for (size_t i; ok && (i = q->next++) < q->count;)
        ok = answer(r->lane, &q->requests[i], &r->failure);
    r->ok = ok;
    return NULL;
}

static bool run_lanes(lane_list *lanes, size_t count, queue *q, error *err) {
    runner runners[MOST_LANES];
    size_t started = 0;
    for (q->absent = count; started < count; started++) {
        runner *r = &runners[started];
        *r = (runner){.lane = &lanes->items[started], .queue = q, .number = started};
        if (!thread_start(&r->thread, "lane", run_lane, r, err))
            break;
    }
    q->absent -= count - started;
    bool ok = started == count;
    for (size_t i = 0; i < started; i++) {
        thread_join(&runners[i].thread);
        if (ok && !runners[i].ok)
            ok = fail(err, runners[i].failure.kind, "lane %zu: %s", i, runners[i].failure.message);
    }
    return ok;
}

static bool unpack(message_range range, size_t number, arena *memory, request *r, error *err) {
    span bytes;
    *r = (request){0};
    if (!message_file_read(range.file, number, memory, &bytes, err) ||
        !request_columns(bytes, memory, &r->input, err))
        return false;
    if (r->input.count == 0)
        return fail(err, ERROR_INVALID, "it has no rows");
    if (range.scores)
        r->scores = arena_allocate(memory, r->input.count, sizeof *r->scores, err);
    return !range.scores || r->scores;
}

static bool sum_up(const queue *q, FILE *scores, arena *memory, timing *result, error *err) {
    double *each = arena_allocate(memory, q->count, sizeof *each, err), start = INFINITY, end = 0;
    if (!each)
        return false;
    for (size_t i = 0; i < q->count; i++) {
        const request *r = &q->requests[i];
        each[i] = r->end - r->start;
        start = fmin(start, r->start);
        end = fmax(end, r->end);
        result->examples += r->input.count;
        if (!write_scores(scores, r->scores, r->input.count, err))
            return false;
    }
    result->seconds += end - start;
    result->median_seconds = sort_for_median(each, q->count);
    return true;
}

bool time_lanes(lane_list *lanes, model *m, size_t count, message_range range, timing *result,
                error *err) {
    assert(count > 0 && count <= MOST_LANES);
    arena memory = {0};
    queue q = {.requests = arena_allocate(&memory, range.count, sizeof(request), err),
               .count = range.count};
    bool ok = q.requests != NULL;
    for (size_t i = 0; ok && i < count; i++)
        ok = open_lane(&lanes->items[i], m, err);
    for (size_t i = 0; ok && i < q.count; i++)
        ok = unpack(range, range.first + i, &memory, &q.requests[i], err) ||
             fail_at(err, "%s: message %zu", range.file->path.text, range.first + i);
    ok = ok && run_lanes(lanes, count, &q, err) && sum_up(&q, range.scores, &memory, result, err);
    arena_free(&memory);
    return ok;
}
