#include "daemon/rollout/controls.h"

#include "base/log.h"
#include "daemon/feedback/redis_feed.h"
#include "daemon/journal/search.h"
#include "daemon/learning/examples/forget_scope.h"
#include "daemon/rollout/automation.h"
#include "model/features/row_key.h"

#include <inttypes.h>

enum { MOST_IDS_TO_FORGET = 10000 };

/* Acts even if it cannot be made durable: a full disk must not keep an operator from pausing. */
static json_t *set_paused(service *s, bool paused, bool vouches, error *err) {
    pthread_mutex_lock(&s->state_lock);
    learning *l = s->serving.current->learning;
    s->state.record.paused = paused;
    if (!paused)
        learning_end_halt(l, vouches);
    learning_set_paused(l, paused);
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

json_t *control_pause(service *s, error *err) {
    return set_paused(s, true, false, err);
}

json_t *control_resume(service *s, error *err) {
    return set_paused(s, false, true, err);
}

static bool place_skip(journal *j, uint64_t since, uint64_t until, mark *skip, error *err) {
    if (since >= until)
        return fail(err, ERROR_INVALID, "the span must end after it begins");
    return journal_position_since(j, since, &skip->at, err);
}

json_t *control_skip(service *s, const uint64_t *since, uint64_t until, error *err) {
    mark skip = {.kind = MARK_SKIP};
    if ((since && !place_skip(s->journal, *since, until, &skip, err)) ||
        !journal_record_at(s->journal, until, &skip.record, err) ||
        !learning_add_mark(s->serving.current->learning, skip, err))
        return NULL;
    log_info("skipping the feedback that waits in the records before %" PRIu64, skip.record);
    return set_paused(s, false, false, err);
}

static bool make_request(const model_settings *settings, const char *feature, char *const *texts,
                         size_t count, arena *memory, forget_request *request, error *err) {
    if (count == 0 || count > MOST_IDS_TO_FORGET)
        return fail(err, ERROR_INVALID, "give from 1 to %d ids at a time", MOST_IDS_TO_FORGET);
    forgotten_id *ids = arena_allocate(memory, count, sizeof *ids, err);
    row_key key;
    if (!ids)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!model_row_key(settings, feature, span_of(texts[i]), &key, err))
            return false;
        ids[i] = forgotten_id_of(span_of(texts[i]));
    }
    *request = (forget_request){.ids = ids, .count = count};
    return forget_scope_names(settings, key.table, memory, &request->names, err);
}

/* Each is tried, whatever becomes of the other. */
static bool make_lasting(service *s, error *err) {
    bool is_copied =
        automation_copy_forgotten(s->automation, err) ||
        fail_at(err, "the ids are forgotten, but a new state folder that starts from a "
                     "snapshot would not know");
    error failure;
    if (learning_commit(s->serving.current->learning, &failure))
        return is_copied;
    *err = failure;
    return fail_at(err, "the ids are forgotten, but their rows are still on the disk");
}

/* A request covers the events that the journal holds, so those that wait in Redis come first. */
static bool forget_after_redis(service *s, const forget_request *request, error *err) {
    error unread;
    bool is_drained = redis_feed_await_drain(s, &unread);
    return learning_forget(s->serving.current->learning, request, err) && make_lasting(s, err) &&
           (is_drained ||
            fail(err, ERROR_PRECONDITION,
                 "the ids are forgotten, but feedback that waits in Redis may teach them again, so "
                 "repeat this later: %s",
                 unread.message));
}

json_t *control_forget(service *s, const char *feature, char *const *ids, size_t count,
                       error *err) {
    version *v = s->serving.current;
    uint64_t before = learning_report(v->learning).learned.counts.rows_forgotten;
    arena memory = {0};
    forget_request request;
    bool ok = make_request(v->model->settings, feature, ids, count, &memory, &request, err) &&
              forget_after_redis(s, &request, err);
    arena_free(&memory);
    uint64_t removed = learning_report(v->learning).learned.counts.rows_forgotten - before;
    if (!ok)
        return NULL;
    log_info("forgot %zu ids of %s, of which %" PRIu64 " had a row", count, feature, removed);
    return json_or_fail(
        json_pack("{sI sI}", "ids", (json_int_t)count, "rows_forgotten", (json_int_t)removed), err);
}
