/* The thread that appends to the journal. All that is waiting shares one transaction and one sync.
 */
#pragma once

#include "daemon/journal/journal.h"
#include "daemon/problem.h"
#include "daemon/settings.h"

typedef struct journal_writer journal_writer;

/* Called on the writer's thread, before and after each append. */
typedef struct {
    uint64_t (*first_needed)(void *context); /* the record that recovery would start from */
    void (*appended)(void *context);
    void *context;
} journal_hooks;

journal_writer *journal_writer_start(journal *j, const feedback_settings *settings,
                                     journal_hooks hooks, error *err);

/* Finishes what is waiting. Nobody may submit any more. */
void journal_writer_stop(journal_writer *w);

/* Never blocks. On success the batch is borrowed until its `done` is called. */
bool journal_writer_submit(journal_writer *w, journal_batch *batch, error *err);

/* These ask for a RECORD_FLUSH, and for trimming alone. Nobody hears whether they came about. */
void journal_writer_mark_flush(journal_writer *w);
void journal_writer_trim(journal_writer *w);

/* Present while examples are being refused or cannot be written. */
problem *journal_writer_problem(journal_writer *w);
