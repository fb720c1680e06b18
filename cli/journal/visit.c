#include "cli/journal/visit.h"

#include "base/clock.h"
#include "cli/client/admin_client.h"
#include "daemon/learning/learning.h"
#include "model/store/stored_model.h"

#define LOOK_AGAIN_SECONDS 0.02

typedef struct {
    bool is_running, is_halted;
    bool has_breaker, breaker_holds, breaker_tripped;
    uint64_t accepted, learned;
} daemon_news;

/* False if no daemon runs there. */
static bool ask_daemon(const visit *v, daemon_news *news) {
    error no_daemon;
    const char *state, *guard;
    json_int_t accepted, backlog;
    json_t *status = admin_status(&(admin_target){.state = v->state.path.text}, &no_daemon);
    bool ok =
        status && json_take(status, &no_daemon, "{ss ss sI sI}", "learning", &state, "breaker",
                            &guard, "examples_accepted", &accepted, "backlog", &backlog);
    if (ok)
        *news = (daemon_news){strcmp(state, learning_state_name(LEARNING_RUNNING)) == 0,
                              strcmp(state, learning_state_name(LEARNING_HALTED)) == 0,
                              strcmp(guard, "off") != 0,
                              strcmp(guard, "holding") == 0,
                              strcmp(guard, "tripped") == 0,
                              (uint64_t)accepted,
                              (uint64_t)(accepted - backlog)};
    json_decref(status);
    return ok;
}

/* A daemon that runs is ahead of its store. A partial batch is not waited for: it is too small to
 * prove a fault, and may never be filled. */
static void follow_daemon(visit *v, double patience) {
    double deadline = clock_seconds() + patience;
    uint64_t goal = UINT64_MAX, batch_size = visit_settings(v)->train.batch_size;
    for (daemon_news now; ask_daemon(v, &now); clock_sleep(LOOK_AGAIN_SECONDS)) {
        goal = size_min(goal, now.accepted);
        bool is_behind = now.is_running && now.has_breaker && now.learned + batch_size <= goal;
        v->is_stopped = !now.is_running;
        v->learned = now.learned;
        v->doubts_backlog = is_behind || now.is_halted || now.breaker_holds || now.breaker_tripped;
        if (!v->doubts_backlog || v->is_stopped || clock_seconds() >= deadline)
            return;
    }
}

/* A store that is lost is a reason for a replay, and so no error. */
static void ask_store(visit *v) {
    error lost;
    transaction t = {0};
    progress stored;
    span notes;
    row_store *store = row_store_open_to_read(
        state_folder_store(&v->state, v->state.record.serving.file).text, &lost);
    v->stored = store && transaction_read(&t, row_store_database(store), &lost)
                    ? stored_model_get_header(store, &t, &stored, &lost)
                    : NULL;
    if (v->stored && stored_model_get_notes(store, &t, &notes, &lost)) {
        v->is_stopped = v->state.record.paused || learning_notes_show_trip(notes);
        v->doubts_backlog = learning_notes_show_doubt(notes);
        v->learned = stored.position.examples;
    }
    transaction_end(&t);
    row_store_close(store);
}

/* The daemon is asked first, so that the journal is never the one behind. */
bool visit_open(visit *v, const char *state, double patience, error *err) {
    *v = (visit){0};
    if (!state_folder_visit(&v->state, state, err))
        return false;
    ask_store(v);
    v->opened_at = clock_wall_ms() + 1;
    clock_sleep(0.002);
    follow_daemon(v, patience);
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
