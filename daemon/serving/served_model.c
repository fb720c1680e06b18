#include "daemon/serving/served_model.h"

#include <assert.h>

bool redis_keys_of(const char *name, const feedback_settings *settings, arena *memory,
                   redis_keys *keys, error *err) {
    const struct {
        const char **key, *ending;
    } all[] = {{&keys->stream, "feedback"},        {&keys->queue, "queue"},
               {&keys->rejected, "rejected"},      {&keys->lease, "lease"},
               {&keys->learners, "learners"},      {&keys->head, "head"},
               {&keys->generations, "generations"}};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        *all[i].key = arena_format(memory, err, "clickd:{%s}:%s", name, all[i].ending);
        if (!*all[i].key)
            return false;
    }
    keys->stream = settings->stream ? settings->stream : keys->stream;
    keys->name = arena_copy(memory, span_of(name), err);
    return keys->name != NULL;
}

void served_model_init(served_model *s, process *p, const feedback_settings *feedback) {
    *s = (served_model){p, .feedback = feedback, .state.descriptor = -1};
    s->context = (version_context){&s->state, &s->placement, .learning.settings = feedback};
    monitor_init(&s->current_lock);
    pthread_mutex_init(&s->state_lock, NULL);
    pthread_mutex_init(&s->stores_lock, NULL);
    findings_init(&s->findings);
}

void served_model_free(served_model *s) {
    assert(!s->current);
    state_folder_close(&s->state);
    arena_free(&s->key_memory);
    monitor_destroy(&s->current_lock);
    pthread_mutex_destroy(&s->state_lock);
    pthread_mutex_destroy(&s->stores_lock);
    findings_destroy(&s->findings);
}

bool served_model_set_name(served_model *s, const char *name, error *err) {
    if (!redis_keys_of(name, s->feedback, &s->key_memory, &s->keys, err))
        return false;
    s->name = s->keys.name;
    return true;
}

bool served_model_check_name(const served_model *s, const char *name, error *err) {
    return name[0] == '\0' || strcmp(name, s->name) == 0 ||
           fail(err, ERROR_NOT_FOUND, "there is no model \"%s\" here; this daemon serves \"%s\"",
                span_printable(span_of(name)).text, s->name);
}

version *serving_acquire(served_model *s) {
    monitor_enter(&s->current_lock);
    version *v = s->current;
    if (v)
        v->users++;
    monitor_leave(&s->current_lock);
    return v;
}

void serving_release(served_model *s, version *v) {
    monitor_enter(&s->current_lock);
    assert(v->users > 0);
    if (--v->users == 0 && v != s->current)
        monitor_notify(&s->current_lock);
    monitor_leave(&s->current_lock);
}

version *serving_swap(served_model *s, version *next) {
    monitor_enter(&s->current_lock);
    version *old = s->current;
    s->current = next;
    while (old && old->users > 0)
        monitor_wait(&s->current_lock);
    monitor_leave(&s->current_lock);
    return old;
}

bool serving_is_damaged(served_model *s, const version *v) {
    error cause;
    return row_store_damage(v->model->store, &cause) ||
           findings_have(&s->findings, state_folder_store(&s->state, v->record.file).text);
}

group_name stream_group_of(journal *j) {
    group_name name;
    snprintf(name.text, sizeof name.text, "clickd-%016" PRIx64, journal_summarize(j).id);
    return name;
}
