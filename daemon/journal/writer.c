#include "daemon/journal/writer.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "daemon/journal/join_clock.h"
#include "daemon/journal/room.h"

#include <stdatomic.h>

enum { MOST_WAITING_BYTES = 64 << 20, BATCH_OVERHEAD = 1024 };

struct journal_writer {
    journal *journal;
    const feedback_settings *settings;
    journal_hooks hooks;
    work_queue *queue;
    problem problem, join_problem;

    join *join;
    join_clock clock;
    bool last_failed; /* the clock stands until a write succeeds */
    bool has_given_way;
    double cramped_until; /* by the join's clock */
    atomic_uint_fast64_t now, drained, size;
    atomic_bool stream_is_lost, full;
};

static const error journal_full = ERROR_OF(
    ERROR_EXHAUSTED, "the journal is full of feedback that is not yet learned and committed; retry "
                     "later, resume learning, or raise feedback.journal_size");

static const error disk_short =
    ERROR_OF(ERROR_EXHAUSTED,
             "the journal is full of feedback that is not yet learned and committed, and "
             "commits need the rest of its disk; retry later, resume learning, or free some room");

static const error journal_cramped = ERROR_OF(
    ERROR_EXHAUSTED,
    "the journal cannot hold a whole window, so impressions are labelled early, and slow clicks "
    "are lost; give it more room, by feedback.journal_size and on its disk, or shorten "
    "feedback.join_window");

/* A journal that is full of open windows takes no clicks, and its clock stands. Only closing some
 * can end that. */
static join_times read_clock(journal_writer *w, const journal_change *c, learner_needs needs) {
    bool full = journal_is_full(c), lost = atomic_load(&w->stream_is_lost);
    join_clock_move(&w->clock, clock_seconds(), full || lost || w->last_failed);
    atomic_store(&w->full, full);
    atomic_store(&w->now, (uint64_t)w->clock.now);
    bool stuck = full && !lost && needs.is_learning && c->summary.first == c->summary.open_from;
    if (stuck)
        w->cramped_until = w->clock.now + (double)w->settings->join_window;
    return (join_times){(uint64_t)w->clock.now,
                        join_clock_watermark(&w->clock, atomic_load(&w->drained)), stuck};
}

/* A partial batch of the last labels keeps all their impressions, and a full journal takes no more
 * examples to complete it. */
static bool flush_if_blocked(journal_change *c, bool had_open_windows, error *err) {
    bool blocked = had_open_windows && c->summary.open_from == NO_RECORD && journal_is_full(c);
    return !blocked || journal_add(c, &(journal_record){.kind = RECORD_FLUSH}, err);
}

static bool is_limited_by_disk(journal_writer *w) {
    return journal_writer_size(w) < w->settings->journal_size;
}

static bool fit_to_disk(journal_writer *w, journal_change *c, learner_needs needs, error *err) {
    uint64_t room;
    if (!journal_room(c, needs.commit_room, &room, err))
        return false;
    atomic_store(&w->size, size_min(room, w->settings->journal_size));
    if (!w->has_given_way && is_limited_by_disk(w) && c->summary.bytes >= room) {
        log_warning("the disk is too small for feedback.journal_size, so the journal keeps only "
                    "about %.1f MiB of feedback",
                    (double)room / 0x1p20);
        w->has_given_way = true;
    }
    return true;
}

/* The time is read within the change, so that whoever opens the journal sees all that is older. */
static bool fill_change(journal_writer *w, journal_change *c, journal_batch *batches,
                        learner_needs needs, error *err) {
    if (!fit_to_disk(w, c, needs, err))
        return false;
    journal_limits limits = {journal_writer_size(w), w->settings->journal_age, needs.first_needed,
                             clock_wall_ms()};
    if (!journal_trim(c, limits, err))
        return false;
    c->must_write |= w->last_failed; /* to learn whether the disk works again */
    join_times times = read_clock(w, c, needs);
    for (journal_batch *batch = batches; batch; batch = (journal_batch *)batch->item.next)
        if (!journal_add_batch(c, batch, err))
            return false;
    bool had_open_windows = c->summary.open_from != NO_RECORD;
    return join_advance(w->join, c, batches, times, err) &&
           flush_if_blocked(c, had_open_windows, err);
}

static void answer(journal_writer *w, work_item *items, const error *failed) {
    const error *refusal = is_limited_by_disk(w) ? &disk_short : &journal_full;
    while (items) {
        journal_batch *batch = (journal_batch *)items;
        const error *failure = failed ? failed : batch->refused ? refusal : NULL;
        if (batch->count > 0 && journal_record_items(&batch->records[0]) > 0)
            problem_note(&w->problem, failure);
        items = items->next;
        batch->done(batch, failure);
    }
}

static void note_join_problem(journal_writer *w, const error *failed) {
    if (failed && journal_summarize(w->journal).open_from != NO_RECORD)
        problem_note(&w->join_problem, failed);
    else
        problem_note(&w->join_problem, w->clock.now < w->cramped_until ? &journal_cramped : NULL);
}

static void append_all(void *context, work_item *items) {
    journal_writer *w = context;
    learner_needs needs = w->hooks.needs(w->hooks.context);
    journal_change c;
    error err;
    bool ok = journal_begin(w->journal, &c, &err) &&
              fill_change(w, &c, (journal_batch *)items, needs, &err);
    ok = journal_finish(&c, ok, &err);
    join_conclude(w->join, ok);
    if (!ok && err.kind == ERROR_FAILED)
        err.kind = ERROR_UNAVAILABLE; /* nothing was written, so the sender should try again */
    w->last_failed = !ok;
    note_join_problem(w, ok ? NULL : &err);
    answer(w, items, ok ? NULL : &err);
    if (ok)
        w->hooks.appended(w->hooks.context);
}

journal_writer *journal_writer_start(journal *j, const feedback_settings *settings, bool has_stream,
                                     journal_hooks hooks, error *err) {
    journal_writer *w = memory_zeroed(1, sizeof *w, err);
    if (!w)
        return NULL;
    *w = (journal_writer){.journal = j,
                          .settings = settings,
                          .hooks = hooks,
                          .size = settings->journal_size,
                          .drained = has_stream ? 0 : UINT64_MAX,
                          .stream_is_lost = has_stream};
    problem_init(&w->problem, "accepting feedback");
    problem_init(&w->join_problem, "waiting for clicks");
    w->join = join_open(j, settings, err);
    if (w->join) {
        w->now = join_stored_clock(w->join);
        w->clock = join_clock_start(w->now, settings->join_window, clock_seconds());
        w->queue = work_queue_start("clickd-journal", MOST_WAITING_BYTES, append_all, w, err);
    }
    if (w->queue)
        return w;
    journal_writer_destroy(w);
    return NULL;
}

void journal_writer_stop(journal_writer *w) {
    if (!w)
        return;
    work_queue_stop(w->queue);
    w->queue = NULL;
}

void journal_writer_destroy(journal_writer *w) {
    if (!w)
        return;
    journal_writer_stop(w);
    join_close(w->join);
    problem_destroy(&w->problem);
    problem_destroy(&w->join_problem);
    free(w);
}

bool journal_writer_submit(journal_writer *w, journal_batch *batch, error *err) {
    assert(w->queue && batch->done);
    batch->item.cost = BATCH_OVERHEAD;
    for (size_t i = 0; i < batch->count; i++)
        batch->item.cost += batch->records[i].payload.size;
    return work_queue_push(w->queue, &batch->item, err);
}

typedef struct {
    journal_batch batch;
    journal_record flush;
} unattended_batch;

static void free_batch(journal_batch *batch, const error *failure) {
    (void)failure;
    free(batch);
}

static void submit_unattended(journal_writer *w, size_t flushes) {
    error ignored;
    unattended_batch *own = memory_zeroed(1, sizeof *own, &ignored);
    if (!own)
        return;
    own->flush.kind = RECORD_FLUSH;
    own->batch = (journal_batch){.records = &own->flush, .count = flushes, .done = free_batch};
    if (!journal_writer_submit(w, &own->batch, &ignored))
        free(own);
}

void journal_writer_request_flush(journal_writer *w) {
    submit_unattended(w, 1);
}

double journal_writer_tick(journal_writer *w) {
    submit_unattended(w, 0);
    return join_clock_tick(w->settings->join_window);
}

uint64_t journal_writer_clock(journal_writer *w) {
    return atomic_load(&w->now);
}

void journal_writer_note_stream(journal_writer *w, bool connected) {
    atomic_store(&w->stream_is_lost, !connected);
}

void journal_writer_note_drained(journal_writer *w, uint64_t clock) {
    atomic_store(&w->drained, clock);
}

uint64_t journal_writer_size(journal_writer *w) {
    return atomic_load(&w->size);
}

bool journal_writer_is_full(journal_writer *w) {
    return atomic_load(&w->full);
}

join_counts journal_writer_join_counts(journal_writer *w) {
    return join_report(w->join);
}

problem *journal_writer_problem(journal_writer *w) {
    return &w->problem;
}

problem *journal_writer_join_problem(journal_writer *w) {
    return &w->join_problem;
}
