#include "model/checkpoint/checkpoint.h"

#include "base/files.h"
#include "base/log.h"
#include "base/memory.h"
#include "cache/row_shards.h"
#include "cache/run_writer.h"
#include "model/checkpoint/growth.h"
#include "model/checkpoint/layout.h"
#include "model/network/optimizer.h"
#include "model/store/sightings.h"

#include <inttypes.h>

/* LMDB keeps a transaction's pages in memory, so a load commits as it goes. */
typedef struct {
    const char *folder;
    const manifest *manifest;
    row_store *store;      /* NULL to verify only */
    const network *stored; /* of the store's settings */
    float *row;            /* room for one stored row */
    transaction writing;
    run_writer writer;
    digest digest;
    uint64_t rows;
} loader;

static bool check_bytes(const tensor_file *f, file_checksum expected, error *err) {
    uint64_t hash;
    if (f->size != expected.bytes)
        return fail(err, ERROR_INVALID,
                    "it has %" PRIu64 " bytes, and the manifest says %" PRIu64
                    "; is it still being copied?",
                    f->size, expected.bytes);
    return hash_file(f->descriptor, f->size, &hash, err) &&
           (hash == expected.hash ||
            fail(err, ERROR_INVALID,
                 "its checksum does not match; it is damaged, or from another checkpoint"));
}

typedef bool file_reader(loader *l, const tensor_file *f, uint32_t table, error *err);

static bool read_file(loader *l, const char *name, file_reader *read, uint32_t table, error *err) {
    path_buffer path;
    tensor_file file = {0};
    file_checksum expected;
    if (!path_format(&path, err, "%s/%s", l->folder, name))
        return false;
    if (!path_exists(path.text))
        return fail(err, ERROR_INVALID, "%s is missing; is it still being copied?", path.text);
    if (!file_open(path.text, &file.descriptor, &file.size, err))
        return false;
    bool ok = manifest_find_file(l->manifest, name, &expected, err) &&
              check_bytes(&file, expected, err) && tensor_file_read_header(&file, err) &&
              read(l, &file, table, err);
    tensor_file_close(&file);
    return ok || fail_at(err, "%s", path.text);
}

static bool check_values(const float *values, size_t count, bool never_negative, error *err) {
    for (size_t i = 0; i < count; i++)
        if (!is_finite_float(values[i]) || (never_negative && values[i] < 0.0f))
            return fail(err, ERROR_INVALID, "it holds the value %g", values[i]);
    return true;
}

static bool read_dense_tensor(loader *l, const tensor_file *f, const dense_tensor *t,
                              const tensor_entry *entry, float *values, error *err) {
    span bytes = dense_tensor_bytes(t, values);
    if (entry->offset == 0)
        return true;
    if (!file_read_at(f->descriptor, values + t->offset, bytes.size, entry->offset, err) ||
        !check_values(values + t->offset, parameter_size(t->parameter), t->never_negative, err))
        return fail_at(err, "tensor %s", t->name);
    digest_add_tensor(&l->digest, t, values);
    return true;
}

static bool store_dense(loader *l, const network *saved, const float *values, error *err) {
    error other_features;
    if (model_settings_fit(saved->settings, l->stored->settings, SAME_FEATURES, &other_features))
        return stored_model_put_dense(l->store, &l->writing, saved, values, err);
    float *carried = dense_carried_over(saved, values, l->stored, err);
    bool ok = carried && stored_model_put_dense(l->store, &l->writing, l->stored, carried, err);
    free(carried);
    return ok;
}

static bool read_dense(loader *l, const tensor_file *f, uint32_t table, error *err) {
    (void)table;
    network *n = network_create(l->manifest->settings, err);
    tensor_entry *entries = n ? dense_entries(n, err) : NULL;
    bool ok = entries && tensor_file_locate(f, entries, dense_tensor_count(n), err);
    float *values = ok ? memory_zeroed(n->floats, sizeof(float), err) : NULL;
    ok = values != NULL;
    for (size_t i = 0; ok && i < dense_tensor_count(n); i++) {
        dense_tensor t = dense_tensor_at(n, i);
        ok = read_dense_tensor(l, f, &t, &entries[i], values, err);
    }
    ok = ok && (!l->store || store_dense(l, n, values, err));
    free(values);
    free(entries);
    network_destroy(n);
    return ok;
}

static bool check_row(const model_settings *settings, uint32_t table, const file_row *r,
                      error *err) {
    optimizer_kind optimizer = settings->train.embedding_optimizer.type;
    size_t width = settings->tables.items[table].dim + 1;
    for (uint32_t part = 0; part <= optimizer_slots(optimizer); part++)
        if (!check_values(r->values + part * width, width,
                          part > 0 && optimizer_slot_is_square(optimizer, part - 1), err))
            return fail_at(err, "the row of id %" PRIu64, r->id);
    return true;
}

static bool store_row(loader *l, uint32_t table, const table_layout *layout, const file_row *r,
                      error *err) {
    if (!row_is_ours(row_store_team(l->store), (row_key){r->id, table}))
        return true;
    row_from_file(layout, l->stored->settings, r->values, l->row);
    return run_writer_add(&l->writer, (row_key){r->id, table}, r->facts, l->row, err);
}

static bool read_rows(loader *l, const tensor_file *f, uint32_t table, table_layout *layout,
                      error *err) {
    const model_settings *settings = l->manifest->settings;
    const char *name = settings->tables.items[table].name;
    uint64_t table_hash = hash_bytes(name, strlen(name));
    uint64_t rows = layout->entries[0].rows, last_id = 0;
    uint32_t stored_table = l->store ? model_table_number(l->stored->settings, name) : NO_TABLE;
    for (uint64_t i = 0; i < rows; i++) {
        size_t in_block = i % layout->block_rows;
        if (in_block == 0 &&
            !table_read_block(layout, f, i, size_min(layout->block_rows, rows - i), err))
            return false;
        const file_row *r = block_row(layout, in_block);
        if (i > 0 && r->id <= last_id)
            return fail(err, ERROR_INVALID, "ids must rise, and %" PRIu64 " follows %" PRIu64,
                        r->id, last_id);
        if (!check_row(settings, table, r, err) ||
            (l->store && !store_row(l, stored_table, layout, r, err)))
            return false;
        digest_add_row(&l->digest, table_hash, r->id, r->values, file_row_floats(layout));
        last_id = r->id;
    }
    l->rows += rows;
    return true;
}

static bool read_table(loader *l, const tensor_file *f, uint32_t table, error *err) {
    table_layout layout = {0};
    uint64_t rows;
    bool ok = tensor_file_rows(f, "ids", &rows, err) &&
              table_layout_init(&layout, l->manifest->settings, table, rows, err) &&
              tensor_file_locate(f, layout.entries, layout.count, err) &&
              read_rows(l, f, table, &layout, err);
    table_layout_free(&layout);
    return ok;
}

static bool read_sightings(loader *l, const tensor_file *f, uint32_t table, error *err) {
    (void)table;
    uint64_t count = l->manifest->progress.ids_waiting;
    tensor_entry entry = sightings_entry(0);
    if (!tensor_file_rows(f, entry.name, &entry.rows, err) ||
        !tensor_file_locate(f, &entry, 1, err))
        return false;
    if (entry.rows != count)
        return fail(err, ERROR_INVALID, "it holds %" PRIu64 " ids, and the manifest says %" PRIu64,
                    entry.rows, count);
    sighting_list list = {memory_zeroed(count, sizeof *list.items, err), count};
    bool ok = list.items && file_read_at(f->descriptor, list.items, count * sizeof *list.items,
                                         entry.offset, err);
    for (size_t i = 0; ok && i < count; i++)
        ok = sighting_count(list.items[i]) > 0 || fail(err, ERROR_INVALID, "it holds a count of 0");
    bool wanted = l->store && l->stored->settings->train.admit_after > 1;
    ok = ok && (!wanted || sightings_put(l->store, &l->writing, list, err));
    free(list.items);
    return ok;
}

/* What the settings turn off leaves no state behind. */
static progress progress_under(const manifest *m, const model_settings *settings) {
    progress p = m->progress;
    if (settings->train.admit_after == 1)
        p.ids_waiting = 0;
    if (settings->train.expire_after == 0)
        p.expiry = (expiry_state){0};
    return p;
}

static bool read_all(loader *l, error *err) {
    const manifest *m = l->manifest;
    l->digest = digest_begin(m->progress.step);
    if (!read_file(l, DENSE_FILE, read_dense, 0, err) ||
        (m->progress.ids_waiting > 0 && !read_file(l, SIGHTINGS_FILE, read_sightings, 0, err)))
        return false;
    for (uint32_t table = 0; table < m->settings->tables.count; table++)
        if (!read_file(l, table_file_name(table).text, read_table, table, err))
            return false;
    digest_text found = digest_format(l->digest);
    return (l->rows == m->progress.rows && strcmp(found.text, m->digest.text) == 0) ||
           fail(err, ERROR_INVALID,
                "%s/" MANIFEST_FILE ": the files hold %" PRIu64
                " rows with the digest %s, which is not what it says",
                l->folder, l->rows, found.text);
}

bool checkpoint_verify(const char *path, const manifest *m, error *err) {
    return read_all(&(loader){.folder = path, .manifest = m}, err);
}

static void log_new_features(const model_settings *saved, const model_settings *grown) {
    for (size_t i = 0; i < grown->features.count; i++)
        if (!model_feature(saved, grown->features.items[i].name))
            log_info("the checkpoint lacks the feature %s, which starts untrained",
                     grown->features.items[i].name);
}

/* The header is written last, so a store that a crash cut short does not open. */
static row_store *load(const char *path, const manifest *m, const model_settings *settings,
                       const char *store_path, const team *ranks, error *err) {
    network *n = network_create(settings, err);
    if (!n)
        return NULL;
    log_new_features(m->settings, settings);
    loader l = {path, m, row_store_create(store_path, stored_model_row_shape(settings), err),
                .stored = n};
    if (l.store)
        row_store_set_team(l.store, ranks);
    l.row = l.store ? memory_zeroed(row_store_shape(l.store).floats, sizeof(float), err) : NULL;
    progress start = progress_under(m, settings);
    bool ok = l.row && transaction_write(&l.writing, row_store_database(l.store), err) &&
              run_writer_begin(&l.writer, l.store, &l.writing, err) && read_all(&l, err) &&
              run_writer_finish(&l.writer, err) &&
              stored_model_put_header(l.store, &l.writing, settings->json, &start, err);
    run_writer_free(&l.writer);
    free(l.row);
    network_destroy(n);
    if (transaction_finish(&l.writing, ok, err))
        return l.store;
    row_store_close(l.store);
    if (store_path)
        database_remove(store_path);
    return NULL;
}

row_store *checkpoint_load(const char *path, const manifest *m, const model_settings *settings,
                           const char *store_path, error *err) {
    return load(path, m, settings, store_path, NULL, err);
}

row_store *checkpoint_load_share(const char *path, const manifest *m,
                                 const model_settings *settings, const team *ranks, error *err) {
    return load(path, m, settings, NULL, ranks, err);
}
