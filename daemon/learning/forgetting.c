#include "daemon/learning/forgetting.h"

#include "daemon/learning/examples/forget_scope.h"

#include <inttypes.h>

static bool remove_rows(trainer *t, const forget_request *r, uint32_t table, error *err) {
    const model_settings *settings = trainer_settings(t);
    const feature_settings *f = forget_scope_feature(settings, r->names, table);
    bool found;
    for (size_t i = 0; f && i < r->count; i++)
        if (!trainer_forget(t, forget_scope_key(settings, f, r->ids[i]), &found, err))
            return false;
    return true;
}

bool forgetting_obey(trainer *t, journal *j, uint64_t number, error *err) {
    arena memory = {0};
    forget_request r;
    bool ok = forgotten_next(j, number, &memory, &r, err) &&
              (r.number == number ||
               fail_damaged(err, "it is damaged: it lacks request %" PRIu64 " to forget", number));
    for (uint32_t table = 0; ok && table < trainer_settings(t)->tables.count; table++)
        ok = remove_rows(t, &r, table, err);
    arena_free(&memory);
    return ok;
}

/* A model that has gone past a request keeps what it has learned of the id since. But a replay may
 * have gone through the backlog before the request came. No example of that backlog teaches the id
 * after the request, so a row from there is an old one, unless other ids share it. */
static bool has_missed(trainer *t, uint64_t journal_id, const forget_request *r, uint32_t table) {
    journal_position own = trainer_progress(t)->position;
    bool shares_rows = trainer_settings(t)->tables.items[table].hash_size > 0;
    return own.journal != journal_id || own.examples <= (shares_rows ? r->at : r->end_examples);
}

bool forgetting_make_up(trainer *t, journal *j, missed_requests *missed, error *err) {
    uint64_t journal_id = journal_summarize(j).id;
    arena memory = {0};
    bool ok = true;
    while (ok && missed->next != NO_RECORD && !trainer_needs_commit(t)) {
        forget_request r;
        arena_reset(&memory);
        ok = forgotten_next(j, missed->next, &memory, &r, err);
        bool is_due = ok && r.number != NO_RECORD && r.at <= missed->last_at;
        for (uint32_t table = 0; ok && is_due && table < trainer_settings(t)->tables.count; table++)
            ok = !has_missed(t, journal_id, &r, table) || remove_rows(t, &r, table, err);
        if (ok)
            missed->next = r.number == NO_RECORD ? NO_RECORD : r.number + 1;
    }
    arena_free(&memory);
    return ok;
}
