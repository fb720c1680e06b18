#include "ops/journal/visit.h"

#include "base/clock.h"
#include "daemon/learning/learning.h"
#include "model/stored_model.h"
#include "ops/cli/admin_client.h"

/* One that runs is ahead of its store. */
static void ask_daemon(visit *v) {
    error no_daemon;
    const char *state = "";
    json_int_t accepted = 0, backlog = 0;
    json_t *status = admin_status(&(admin_target){.state = v->state.path.text}, &no_daemon);
    if (status && json_take(status, &no_daemon, "{ss sI sI}", "learning", &state,
                            "examples_accepted", &accepted, "backlog", &backlog)) {
        v->is_stopped = strcmp(state, learning_state_name(LEARNING_RUNNING)) != 0;
        v->learned = (uint64_t)(accepted - backlog);
    }
    json_decref(status);
}

/* A store that is lost is a reason for a replay, and so no error. */
static void ask_store(visit *v) {
    error lost;
    transaction t = {0};
    progress stored;
    span notes;
    row_store *store =
        row_store_open(state_folder_store(&v->state, v->state.record.serving.file).text, &lost);
    v->stored = store && transaction_read(&t, row_store_database(store), &lost)
                    ? stored_model_get_header(store, &t, &stored, &lost)
                    : NULL;
    if (v->stored && stored_model_get_notes(store, &t, &notes, &lost)) {
        v->is_stopped = v->state.record.paused || learning_notes_show_trip(notes);
        v->learned = stored.position.examples;
    }
    transaction_end(&t);
    row_store_close(store);
}

/* The daemon is asked first, so that the journal is never the one behind. */
bool visit_open(visit *v, const char *state, error *err) {
    *v = (visit){0};
    if (!state_folder_visit(&v->state, state, err))
        return false;
    ask_store(v);
    ask_daemon(v);
    v->opened_at = clock_wall_ms() + 1;
    clock_sleep(0.002);
    v->journal = journal_open(state_folder_journal(&v->state).text, JOURNAL_VISIT, err);
    return v->journal != NULL;
}

void visit_close(visit *v) {
    journal_close(v->journal);
    model_settings_free(v->stored);
    state_folder_close(&v->state);
}

const model_settings *visit_settings(const visit *v) {
    return v->stored ? v->stored : v->state.started_settings;
}
