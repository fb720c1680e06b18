/* The thread that appends to the journal, and runs the join. All that is waiting shares one
 * transaction and one sync. */
#pragma once

#include "base/threads/problem.h"
#include "daemon/journal/join.h"

typedef struct journal_writer journal_writer;

typedef struct {
    uint64_t first_needed; /* the record that recovery would start from */
    bool is_learning;
    uint64_t commit_room; /* the free bytes to leave on the disk */
} learner_needs;

/* Called on the writer's thread, before and after each append. */
typedef struct {
    learner_needs (*needs)(void *context);
    void (*appended)(void *context);
    void *context;
} journal_hooks;

/* With a stream among the sources, windows close only as far as the stream is noted as drained. */
journal_writer *journal_writer_start(journal *j, const feedback_settings *settings, bool has_stream,
                                     journal_hooks hooks, error *err);

/* Appends what is waiting. Nobody may submit after this, but the writer's state can be read. */
void journal_writer_stop(journal_writer *w);
void journal_writer_destroy(journal_writer *w);

/* Never blocks. On success the batch is borrowed until its `done` is called. */
bool journal_writer_submit(journal_writer *w, journal_batch *batch, error *err);

/* Asks for a RECORD_FLUSH. Nobody hears whether it came about. */
void journal_writer_request_flush(journal_writer *w);

/* Asks for trimming and for closing windows, which a journal needs also when nobody writes to it.
 * Returns the seconds until it should be called again. */
double journal_writer_tick(journal_writer *w);

/* The join's clock now. */
uint64_t journal_writer_clock(journal_writer *w);

/* The stream's reader says whether it is connected, and that all that the stream held at the join's
 * time `clock` is in the journal. */
void journal_writer_note_stream(journal_writer *w, bool connected);
void journal_writer_note_drained(journal_writer *w, uint64_t clock);

/* feedback.journal_size, or less if the disk has no room for that. */
uint64_t journal_writer_size(journal_writer *w);

/* True while there is no room, and nothing may be trimmed. */
bool journal_writer_is_full(journal_writer *w);

join_counts journal_writer_join_counts(journal_writer *w);

/* The first is present while feedback is refused or cannot be written, and the second while
 * windows are cut short or cannot close. */
problem *journal_writer_problem(journal_writer *w);
problem *journal_writer_join_problem(journal_writer *w);
