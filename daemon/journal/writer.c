#include "daemon/journal/writer.h"

#include "base/clock.h"
#include "base/memory.h"

enum { MOST_WAITING_BYTES = 64 << 20, BATCH_OVERHEAD = 1024 };

struct journal_writer {
    journal *journal;
    const feedback_settings *settings;
    journal_hooks hooks;
    work_queue *queue;
    problem problem;
};

static const error journal_full = {
    ERROR_EXHAUSTED, "the journal is full of feedback that is not yet learned and committed; retry "
                     "later, resume learning, or raise feedback.journal_size"};

static void append_all(void *context, work_item *items) {
    journal_writer *w = context;
    journal_limits limits = {w->settings->journal_size, w->settings->journal_age,
                             w->hooks.first_needed(w->hooks.context), clock_wall_ms()};
    error err;
    bool ok = journal_append(w->journal, (journal_batch *)items, limits, &err);
    if (ok)
        w->hooks.appended(w->hooks.context);
    else if (err.kind == ERROR_FAILED)
        err.kind = ERROR_UNAVAILABLE; /* nothing was written, so the sender should try again */
    while (items) {
        journal_batch *batch = (journal_batch *)items;
        const error *failure = !ok ? &err : batch->refused ? &journal_full : NULL;
        if (batch->count > 0 && batch->records[0].rows > 0)
            problem_note(&w->problem, failure);
        items = items->next;
        batch->done(batch, failure);
    }
}

journal_writer *journal_writer_start(journal *j, const feedback_settings *settings,
                                     journal_hooks hooks, error *err) {
    journal_writer *w = memory_zeroed(1, sizeof *w, err);
    if (!w)
        return NULL;
    *w = (journal_writer){.journal = j, .settings = settings, .hooks = hooks};
    problem_init(&w->problem, "accepting feedback");
    w->queue = work_queue_start("clickd-journal", MOST_WAITING_BYTES, append_all, w, err);
    if (w->queue)
        return w;
    journal_writer_stop(w);
    return NULL;
}

void journal_writer_stop(journal_writer *w) {
    if (!w)
        return;
    work_queue_stop(w->queue);
    problem_destroy(&w->problem);
    free(w);
}

bool journal_writer_submit(journal_writer *w, journal_batch *batch, error *err) {
    batch->item.cost = BATCH_OVERHEAD;
    for (size_t i = 0; i < batch->count; i++)
        batch->item.cost += batch->records[i].payload.size;
    return work_queue_push(w->queue, &batch->item, err);
}

typedef struct {
    journal_batch batch;
    journal_record mark;
} unattended_batch;

static void free_batch(journal_batch *batch, const error *failure) {
    (void)failure;
    free(batch);
}

static void submit_unattended(journal_writer *w, size_t marks) {
    error ignored;
    unattended_batch *own = memory_zeroed(1, sizeof *own, &ignored);
    if (!own)
        return;
    own->mark.kind = RECORD_FLUSH;
    own->batch = (journal_batch){.records = &own->mark, .count = marks, .done = free_batch};
    if (!journal_writer_submit(w, &own->batch, &ignored))
        free(own);
}

void journal_writer_mark_flush(journal_writer *w) {
    submit_unattended(w, 1);
}

void journal_writer_trim(journal_writer *w) {
    submit_unattended(w, 0);
}

problem *journal_writer_problem(journal_writer *w) {
    return &w->problem;
}
