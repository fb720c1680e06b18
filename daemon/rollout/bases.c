#include "daemon/rollout/bases.h"

#include "daemon/rollout/snapshot_folder.h"
#include "model/checkpoint/checkpoint.h"
#include "model/store/stored_model.h"

static bool add(base_list *list, base b, error *err) {
    if (!array_reserve(&list->bases, list->bases.count + 1, err))
        return false;
    list->bases.items[list->bases.count++] = b;
    return true;
}

/* A save's folder may have been overwritten since, so it must have the digest that was noted. */
static bool add_saved(base_list *list, uint64_t journal_id, path_buffer path, const char *digits,
                      error *err) {
    manifest m;
    error unreadable;
    bool is_ours = manifest_read(&m, path.text, &unreadable) &&
                   m.progress.position.journal == journal_id &&
                   (!digits || strcmp(m.digest.text, digits) == 0);
    bool ok = !is_ours ||
              add(list, (base){BASE_SAVED, path, m.digest, {.from = m.progress.position}}, err);
    manifest_free(&m);
    return ok;
}

static bool add_snapshots(served_model *s, const state_record *record, const char *configured,
                          base_list *list, error *err) {
    snapshot_folder folder;
    snapshot_list all = {0};
    bool ok = snapshot_folder_init(&folder, &s->state, configured, err) &&
              snapshot_folder_list(&folder, &all, err);
    for (size_t i = 0; ok && i < all.count; i++)
        if (all.items[i].serial >= record->lineage.since && all.items[i].serial <= record->serial)
            ok = add_saved(list, record->journal, snapshot_folder_path(&folder, &all.items[i]),
                           NULL, err);
    free(all.items);
    return ok;
}

static int newest_first(const void *first, const void *second) {
    uint64_t a = ((const base *)first)->course.from.examples;
    uint64_t b = ((const base *)second)->course.from.examples;
    return (a < b) - (a > b);
}

static const mark *last_swap(const mark_list *marks) {
    const mark *last = NULL;
    for (size_t i = 0; i < marks->marks.count; i++) {
        const mark *m = &marks->marks.items[i];
        if (m->kind == MARK_VERSION && (!last || m->number > last->number))
            last = m;
    }
    return last;
}

/* A rollback's mark names no checkpoint: its version began as a store that has learned on since. */
static bool add_beginnings(served_model *s, const state_record *record, base_list *list,
                           error *err) {
    digest_text source = record->serving.source;
    if (!list->load || strcmp(list->load->name, source.text) != 0)
        return true;
    course way = course_of_load(list->load);
    if (!source.text[0])
        return record->lineage.since > 1 ||
               add(list, (base){BASE_UNTRAINED, {"the untrained model"}, source, way}, err);
    path_buffer copy = state_folder_loaded_store(&s->state, record->serving.file);
    return add(list, (base){BASE_CHECKPOINT, record->lineage.loaded_from, source, way}, err) &&
           (!path_exists(copy.text) || add(list, (base){BASE_COPY, copy, source, way}, err));
}

bool bases_list(served_model *s, const state_record *record, const char *snapshots, base_list *list,
                error *err) {
    const lineage *own = &record->lineage;
    *list = (base_list){0};
    if (!marks_read(s->journal, &list->marks, err) ||
        !add_snapshots(s, record, snapshots, list, err) ||
        (own->saved_to.text[0] &&
         !add_saved(list, record->journal, own->saved_to, own->saved_digest.text, err)))
        return false;
    if (list->bases.count > 1)
        qsort(list->bases.items, list->bases.count, sizeof(base), newest_first);
    list->load = last_swap(&list->marks);
    return add_beginnings(s, record, list, err);
}

void bases_free(base_list *list) {
    free(list->bases.items);
    marks_free(&list->marks);
}

/* A load's catch-up met the skips before it where they begin. */
walk_bounds base_bounds(const base_list *list, const base *b) {
    walk_bounds bounds = WHOLE_JOURNAL;
    bounds.oldest_source = b->course.oldest_source;
    bounds.settings_from = b->course.keeps_settings ? list->load->at.record : 0;
    bounds.relives_from = b->kind == BASE_SAVED ? 1 : list->load->number + 1;
    return bounds;
}

/* Without settings, it keeps the checkpoint's own. */
static row_store *restore_checkpoint(const base *b, const model_settings *settings,
                                     const char *path, error *err) {
    manifest m;
    bool is_same = manifest_read(&m, b->path.text, err) &&
                   (strcmp(m.digest.text, b->digest.text) == 0 ||
                    fail(err, ERROR_PRECONDITION, "it now holds another checkpoint"));
    row_store *store =
        is_same ? checkpoint_load(b->path.text, &m, settings ? settings : m.settings, path, err)
                : NULL;
    manifest_free(&m);
    return store;
}

static row_store *restore_copy(const base *b, row_store *open_copy, const char *path, error *err) {
    row_store *copy = open_copy ? open_copy : store_open_unless_noted(b->path.text, err);
    bool is_sound = copy && store_verify(copy, err);
    if (!open_copy)
        row_store_close(copy);
    return is_sound && file_copy(b->path.text, path, err) ? row_store_open(path, err) : NULL;
}

row_store *base_restore(const base_list *list, const base *b, row_store *open_copy,
                        const char *path, error *err) {
    if (b->kind == BASE_SAVED)
        return restore_checkpoint(b, NULL, path, err);
    if (b->kind == BASE_COPY)
        return restore_copy(b, open_copy, path, err);
    model_settings *settings =
        model_settings_parse(span_of(list->load->value), "the settings of the load", err);
    if (!settings)
        return NULL;
    row_store *store = b->kind == BASE_UNTRAINED
                           ? stored_model_create_untrained(path, settings, err)
                           : restore_checkpoint(b, settings, path, err);
    model_settings_free(settings);
    return store;
}
