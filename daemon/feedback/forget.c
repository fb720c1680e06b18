#include "daemon/feedback/forget.h"

#include "base/log.h"
#include "daemon/feedback/redis_feed.h"
#include "daemon/learning/examples/forget_scope.h"
#include "model/features/row_key.h"

enum { MOST_IDS_TO_FORGET = 10000 };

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

/* The copy beside the snapshots and the commit are both tried, even if one fails. */
static bool make_lasting(served_model *s, automation *a, error *err) {
    bool is_copied =
        automation_copy_forgotten(a, err) ||
        fail_at(err, "the ids are forgotten, but a new state folder that starts from a "
                     "snapshot would not know");
    error failure;
    if (learning_commit(s->current->learning, &failure))
        return is_copied;
    *err = failure;
    return fail_at(err, "the ids are forgotten, but their rows are still on the disk");
}

/* A request covers the events that the journal holds, so those that wait in Redis come first. */
static bool forget_after_redis(served_model *s, automation *a, const forget_request *request,
                               error *err) {
    error unread;
    bool is_drained = redis_feed_await_drain(s, &unread);
    return learning_forget(s->current->learning, request, err) && make_lasting(s, a, err) &&
           (is_drained ||
            fail(err, ERROR_PRECONDITION,
                 "the ids are forgotten, but feedback that waits in Redis may teach them again, so "
                 "repeat this later: %s",
                 unread.message));
}

json_t *forget_ids(served_model *s, automation *a, const char *feature, char *const *ids,
                   size_t count, error *err) {
    version *v = s->current;
    uint64_t before = learning_report(v->learning).learned.counts.rows_forgotten;
    arena memory = {0};
    forget_request request;
    bool ok = make_request(v->model->settings, feature, ids, count, &memory, &request, err) &&
              forget_after_redis(s, a, &request, err);
    arena_free(&memory);
    uint64_t removed = learning_report(v->learning).learned.counts.rows_forgotten - before;
    if (!ok)
        return NULL;
    log_info("forgot %zu ids of %s, of which %" PRIu64 " had a row", count, feature, removed);
    return json_or_fail(
        json_pack("{sI sI}", "ids", (json_int_t)count, "rows_forgotten", (json_int_t)removed), err);
}
