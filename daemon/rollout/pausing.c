#include "daemon/rollout/pausing.h"

#include "base/log.h"
#include "daemon/journal/search.h"

/* Acts even if it cannot be made durable: a full disk must not keep an operator from pausing. */
static json_t *set_paused(served_model *s, bool paused, bool vouches, error *err) {
    pthread_mutex_lock(&s->state_lock);
    learning *l = s->current->learning;
    s->state.record.paused = paused;
    if (!paused)
        learning_end_halt(l, vouches);
    learning_set_paused(l, paused);
    s->state.record.lineage.reached = learning_report(l).learned.position;
    bool saved = state_folder_save(&s->state, &s->state.record, err);
    pthread_mutex_unlock(&s->state_lock);
    log_info("learning is %s", paused ? "paused" : "resumed");
    if (!saved) {
        error_add_place(err, "learning is %s, but a restart will forget that",
                        paused ? "paused" : "resumed");
        return NULL;
    }
    return json_or_fail(json_pack("{ss}", "learning", paused ? "paused" : "running"), err);
}

json_t *pausing_pause(served_model *s, error *err) {
    return set_paused(s, true, false, err);
}

json_t *pausing_resume(served_model *s, error *err) {
    return set_paused(s, false, true, err);
}

static bool place_skip(journal *j, uint64_t since, uint64_t until, mark *skip, error *err) {
    if (since >= until)
        return fail(err, ERROR_INVALID, "the span must end after it begins");
    return journal_position_since(j, since, &skip->at, err);
}

json_t *pausing_skip(served_model *s, const uint64_t *since, uint64_t until, error *err) {
    mark skip = {.kind = MARK_SKIP};
    if ((since && !place_skip(s->journal, *since, until, &skip, err)) ||
        !journal_record_at(s->journal, until, &skip.record, err) ||
        !learning_add_mark(s->current->learning, skip, err))
        return NULL;
    log_info("skipping the feedback that waits in the records before %" PRIu64, skip.record);
    return set_paused(s, false, false, err);
}
