#include "model/checkpoint/checkpoint.h"

#include "base/files.h"
#include "base/memory.h"
#include "cache/row_shards.h"
#include "model/checkpoint/layout.h"
#include "model/store/sightings.h"

#include <unistd.h>

typedef struct {
    const row_store *store;
    store_view *view;
    manifest *manifest;
    digest digest;
    const char *folder;
} saver;

typedef struct {
    saver *saver;
    uint64_t table_hash;
    table_layout layout;
    tensor_file file;
    uint64_t written;
    size_t waiting;
} table_writer;

static bool create_file(const saver *s, const char *name, tensor_entry *entries, size_t count,
                        tensor_file *f, error *err) {
    path_buffer path;
    return path_format(&path, err, "%s/%s", s->folder, name) &&
           tensor_file_create(f, path.text, entries, count, err);
}

/* Tensors are written side by side, so the checksum takes a pass of its own. */
static bool finish_file(saver *s, const char *name, tensor_file *f, bool ok, error *err) {
    file_checksum checksum = {.bytes = f->size};
    ok = ok && hash_file(f->descriptor, f->size, &checksum.hash, err) &&
         (fsync(f->descriptor) == 0 || fail_errno(err, "cannot sync")) &&
         manifest_add_file(s->manifest, name, checksum, err);
    tensor_file_close(f);
    return ok || fail_at(err, "%s", name);
}

static bool save_dense(saver *s, error *err) {
    network *n = network_create(s->manifest->settings, err);
    size_t count = n ? dense_tensor_count(n) : 0;
    tensor_entry *entries = n ? dense_entries(n, err) : NULL;
    tensor_file file = {.descriptor = -1};
    float *values = entries ? memory_zeroed(n->floats, sizeof(float), err) : NULL;
    bool ok = values && stored_model_get_dense(s->store, &s->view->reading, n, values, err) &&
              create_file(s, DENSE_FILE, entries, count, &file, err);
    for (size_t i = 0; ok && i < count; i++) {
        dense_tensor t = dense_tensor_at(n, i);
        span bytes = dense_tensor_bytes(&t, values);
        digest_add_tensor(&s->digest, &t, values);
        ok = file_write_at(file.descriptor, bytes.data, bytes.size, entries[i].offset, err);
    }
    free(values);
    free(entries);
    network_destroy(n);
    return finish_file(s, DENSE_FILE, &file, ok, err);
}

static bool flush_rows(table_writer *w, error *err) {
    bool ok = table_write_block(&w->layout, &w->file, w->written, w->waiting, err);
    w->written += w->waiting;
    w->waiting = 0;
    return ok;
}

static bool save_row(void *context, uint64_t id, row_facts facts, const float *values, error *err) {
    table_writer *w = context;
    file_row *row = block_row(&w->layout, w->waiting++);
    row->id = id;
    row->facts = facts;
    row_to_file(&w->layout, w->saver->manifest->settings, values, row->values);
    digest_add_row(&w->saver->digest, w->table_hash, id, row->values, file_row_floats(&w->layout));
    return w->waiting < w->layout.block_rows || flush_rows(w, err);
}

static bool save_table(saver *s, uint32_t table, error *err) {
    const model_settings *settings = s->manifest->settings;
    const char *table_name = settings->tables.items[table].name;
    table_writer w = {s, hash_bytes(table_name, strlen(table_name)), .file.descriptor = -1};
    file_name name = table_file_name(table);
    uint64_t rows;
    bool ok = row_shards_count(s->view, table, &rows, err) &&
              table_layout_init(&w.layout, settings, table, rows, err) &&
              create_file(s, name.text, w.layout.entries, w.layout.count, &w.file, err) &&
              row_shards_visit(s->view, table, save_row, &w, err) && flush_rows(&w, err);
    table_layout_free(&w.layout);
    return finish_file(s, name.text, &w.file, ok, err);
}

static bool save_sightings(saver *s, error *err) {
    uint64_t count = s->manifest->progress.ids_waiting;
    if (count == 0)
        return true;
    sighting_list list;
    tensor_entry entry = sightings_entry(count);
    tensor_file file = {.descriptor = -1};
    bool ok =
        sightings_get(s->store, &s->view->reading, count, &list, err) &&
        create_file(s, SIGHTINGS_FILE, &entry, 1, &file, err) &&
        file_write_at(file.descriptor, list.items, count * sizeof *list.items, entry.offset, err);
    free(list.items);
    return finish_file(s, SIGHTINGS_FILE, &file, ok, err);
}

static bool write_files(saver *s, error *err) {
    manifest *m = s->manifest;
    m->settings = stored_model_get_header(s->store, &s->view->reading, &m->progress, err);
    s->digest = digest_begin(m->progress.step);
    if (!m->settings || !save_dense(s, err) || !save_sightings(s, err))
        return false;
    for (uint32_t table = 0; table < m->settings->tables.count; table++)
        if (!save_table(s, table, err))
            return false;
    m->digest = digest_format(s->digest);
    return manifest_write(m, s->folder, err);
}

bool checkpoint_write(const row_store *store, const char *folder, json_t *run, manifest *saved,
                      error *err) {
    *saved = (manifest){.run = json_incref(run)};
    saver s = {store, store_view_open(store, err), saved, .folder = folder};
    bool ok = s.view && write_files(&s, err);
    store_view_release(s.view);
    return ok;
}

bool checkpoint_contribute(const row_store *store, error *err) {
    store_view *view = store_view_open(store, err);
    uint64_t rows;
    bool ok = view != NULL;
    for (uint32_t table = 0; ok && table < row_store_shape(store).tables; table++)
        ok = row_shards_count(view, table, &rows, err) &&
             row_shards_visit(view, table, NULL, NULL, err);
    store_view_release(view);
    return ok;
}

bool checkpoint_save(const row_store *store, const char *path, manifest *saved, error *err) {
    checkpoint_draft draft;
    *saved = (manifest){0};
    const team *ranks = row_store_team(store);
    if (!team_leads(ranks))
        return checkpoint_contribute(store, err) && team_meet(ranks, err);
    if (!checkpoint_draft_begin(&draft, path, err))
        return false;
    bool ok = checkpoint_write(store, draft.folder.text, NULL, saved, err);
    return checkpoint_draft_end(&draft, ok, err) && team_meet(ranks, err);
}
