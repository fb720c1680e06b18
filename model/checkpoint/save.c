#include "model/checkpoint/checkpoint.h"

#include "base/files.h"
#include "base/memory.h"
#include "base/threads/thread_pool.h"
#include "cache/row_shards.h"
#include "model/checkpoint/layout.h"
#include "model/store/sightings.h"

#include <fcntl.h>
#include <unistd.h>

/* So many tables are written side by side, and their files are open until they have been synced. */
enum { TABLES_AT_ONCE = 32 };

typedef struct {
    const row_store *store;
    store_view *view;
    manifest *manifest;
    digest digest;
    const char *folder;
} saver;

typedef struct {
    const saver *saver;
    uint32_t table;
    uint64_t table_hash;
    table_layout layout;
    tensor_file file;
    uint64_t written;
    size_t waiting;
    digest digest;
    file_checksum checksum;
    bool ok;
    error failure;
} table_writer;

static bool create_file(const saver *s, const char *name, tensor_entry *entries, size_t count,
                        tensor_file *f, error *err) {
    path_buffer path;
    return path_format(&path, err, "%s/%s", s->folder, name) &&
           tensor_file_create(f, path.text, entries, count, err);
}

/* Tensors are written side by side, so the checksum takes a pass of its own. The disk works on the
 * file meanwhile; any failure of that shows in the sync. */
static bool sum_file(const tensor_file *f, file_checksum *checksum, error *err) {
    sync_file_range(f->descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
    checksum->bytes = f->size;
    return hash_file(f->descriptor, f->size, &checksum->hash, err);
}

static bool list_file(saver *s, const char *name, const tensor_file *f, file_checksum checksum,
                      error *err) {
    return (fsync(f->descriptor) == 0 || fail_errno(err, "cannot sync")) &&
           manifest_add_file(s->manifest, name, checksum, err);
}

static bool finish_file(saver *s, const char *name, tensor_file *f, bool ok, error *err) {
    file_checksum checksum;
    ok = ok && sum_file(f, &checksum, err) && list_file(s, name, f, checksum, err);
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
    digest_add_row(&w->digest, w->table_hash, id, row->values, file_row_floats(&w->layout));
    return w->waiting < w->layout.block_rows || flush_rows(w, err);
}

static bool write_table(table_writer *w, error *err) {
    const saver *s = w->saver;
    const model_settings *settings = s->manifest->settings;
    const char *table_name = settings->tables.items[w->table].name;
    w->table_hash = hash_bytes(table_name, strlen(table_name));
    uint64_t rows;
    bool ok = row_shards_count(s->view, w->table, &rows, err) &&
              table_layout_init(&w->layout, settings, w->table, rows, err) &&
              create_file(s, table_file_name(w->table).text, w->layout.entries, w->layout.count,
                          &w->file, err) &&
              row_shards_visit(s->view, w->table, save_row, w, err) && flush_rows(w, err) &&
              sum_file(&w->file, &w->checksum, err);
    table_layout_free(&w->layout);
    return ok;
}

static void write_table_numbered(const void *writers, size_t number) {
    table_writer *w = (table_writer *)writers + number;
    w->ok = write_table(w, &w->failure);
}

static bool finish_table(saver *s, const table_writer *w, error *err) {
    file_name name = table_file_name(w->table);
    digest_add(&s->digest, w->digest);
    if (!w->ok)
        *err = w->failure;
    return (w->ok && list_file(s, name.text, &w->file, w->checksum, err)) ||
           fail_at(err, "%s", name.text);
}

/* Ranks send their rows table by table, and stop at the first failure. */
static bool save_tables(saver *s, thread_pool *pool, table_writer *writers, error *err) {
    size_t tables = s->manifest->settings->tables.count;
    size_t at_once = row_store_team(s->store) ? 1 : TABLES_AT_ONCE;
    bool ok = true;
    for (size_t first = 0; ok && first < tables; first += at_once) {
        size_t count = size_min(tables - first, at_once);
        for (size_t i = 0; i < count; i++)
            writers[i] = (table_writer){s, (uint32_t)(first + i), .file.descriptor = -1};
        thread_pool_run(pool, count, write_table_numbered, writers);
        for (table_writer *w = writers; w < writers + count; w++) {
            ok = ok && finish_table(s, w, err);
            tensor_file_close(&w->file);
        }
    }
    return ok;
}

static bool save_tables_on_threads(saver *s, unsigned threads, error *err) {
    table_writer *writers = memory_zeroed(TABLES_AT_ONCE, sizeof *writers, err);
    threads = row_store_team(s->store) ? 1 : (unsigned)size_min(threads, TABLES_AT_ONCE);
    thread_pool *pool = writers ? thread_pool_create(threads, err) : NULL;
    bool ok = pool && save_tables(s, pool, writers, err);
    thread_pool_destroy(pool);
    free(writers);
    return ok;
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

static bool write_files(saver *s, unsigned threads, error *err) {
    manifest *m = s->manifest;
    m->settings = stored_model_get_header(s->store, &s->view->reading, &m->progress, err);
    s->digest = digest_begin(m->progress.step);
    if (!m->settings || !save_dense(s, err) || !save_sightings(s, err) ||
        !save_tables_on_threads(s, threads, err))
        return false;
    m->digest = digest_format(s->digest);
    return manifest_write(m, s->folder, err);
}

bool checkpoint_write(const row_store *store, const char *folder, json_t *run, unsigned threads,
                      manifest *saved, error *err) {
    *saved = (manifest){.run = json_incref(run)};
    saver s = {store, store_view_open(store, err), saved, .folder = folder};
    bool ok = s.view && write_files(&s, threads, err);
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
    bool ok = checkpoint_write(store, draft.folder.text, NULL, 1, saved, err);
    return checkpoint_draft_end(&draft, ok, err) && team_meet(ranks, err);
}
