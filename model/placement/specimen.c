#include "model/placement/specimen.h"

#include "base/files.h"
#include "cache/run_writer.h"
#include "cache/store_walk.h"
#include "model/store/stored_model.h"

#include <inttypes.h>
#include <math.h>

enum { FEWEST_ROWS = 8, MOST_ROWS = 128, MOST_ROW_BYTES = 16 << 20 };

/* The cache has slots for absent ids too, and to spare, since a bucket that fills evicts. */
enum { SLOTS_PER_ROW = 16, MOST_BYTES_BESIDE_A_SLOT = 64 };

static float made_up(uint64_t seed, size_t position, float range) {
    return (2.0f * hash_uniform(seed, position) - 1.0f) * range;
}

static void fill_if_zeros(const parameter *p, float *dense) {
    float *values = dense + p->offset;
    for (size_t i = 0; i < parameter_size(p); i++)
        if (values[i] != 0.0f)
            return;
    for (size_t i = 0; i < parameter_size(p); i++)
        values[i] = (float)p->never_negative + made_up(p->offset, i, 0.1f);
}

static bool take_dense(specimen *s, const row_store *store, transaction *t, error *err) {
    progress ignored;
    s->settings = stored_model_get_header(store, t, &ignored, err);
    const network *n = s->network = s->settings ? network_create(s->settings, err) : NULL;
    s->dense = n ? memory_zeroed(n->floats, sizeof(float), err) : NULL;
    if (!s->dense || !stored_model_get_dense(store, t, n, s->dense, err))
        return false;
    for (uint32_t i = 0; i < n->parameter_count; i++)
        fill_if_zeros(&n->parameters[i], s->dense);
    for (uint32_t i = 0; i < n->statistic_count; i++)
        fill_if_zeros(&n->statistics[i], s->dense);
    return true;
}

/* The ranges keep the wide part and the sum of pairs below 1, for any count and width of fields. */
static void make_up_row(const specimen *s, row_key key, float *row) {
    uint32_t dim = s->settings->tables.items[key.table].dim;
    float fields = (float)s->settings->fields.count;
    memset(row, 0, s->shape.floats * sizeof *row);
    for (uint32_t i = 0; i < dim; i++)
        row[i] = made_up(row_key_hash(key), i, 1.0f / sqrtf(fields * sqrtf((float)dim)));
    row[s->settings->widest_dim] = made_up(row_key_hash(key), dim, 1.0f / sqrtf(fields));
}

/* The table's first rows, and made-up ones above them. A damaged stretch of the store gives none,
 * since a model serves on despite damage. */
static void take_table(specimen *s, const store_view *view, uint32_t table) {
    size_t first = (size_t)table * s->rows_per_table, count = 0, real = 0;
    uint64_t *ids = s->ids + first;
    float *rows = s->rows + first * s->shape.floats;
    listed_row listed[MOST_ROWS / 2];
    error damage;
    if (!store_view_list(view, (row_key){0, table}, listed, rows, s->rows_per_table / 2, &count,
                         &damage))
        count = 0;
    for (; real < count && listed[real].key.table == table; real++) {
        ids[real] = listed[real].key.id;
        if (UINT64_MAX - ids[real] < MOST_ROWS)
            break;
    }
    for (size_t i = real; i < s->rows_per_table; i++) {
        uint64_t last = i > 0 ? ids[i - 1] : 0;
        ids[i] = last + (UINT64_MAX - last) / (s->rows_per_table - i + 1);
        make_up_row(s, (row_key){ids[i], table}, rows + i * s->shape.floats);
    }
}

static bool take_rows(specimen *s, const store_view *view, error *err) {
    size_t row_bytes = s->shape.floats * sizeof(float);
    size_t fitting = MOST_ROW_BYTES / (size_max(s->shape.tables, 1) * row_bytes);
    s->rows_per_table = (uint32_t)size_min(size_max(fitting, FEWEST_ROWS), MOST_ROWS);
    size_t count = (size_t)s->shape.tables * s->rows_per_table;
    s->ids = memory_zeroed(count, sizeof *s->ids, err);
    s->rows = s->ids ? memory_zeroed(count, row_bytes, err) : NULL;
    for (uint32_t table = 0; s->rows && table < s->shape.tables; table++)
        take_table(s, view, table);
    return s->rows != NULL;
}

static bool has_shape(const specimen *s, row_shape shape) {
    return shape.tables == s->shape.tables && shape.floats == s->shape.floats;
}

static bool check_shape(const specimen *s, const row_store *store, error *err) {
    return has_shape(s, stored_model_row_shape(s->settings)) ||
           has_shape(s, stored_model_partial_shape(s->settings)) ||
           fail_damaged(err, "%s is damaged: its rows do not fit its settings",
                        database_path(row_store_database(store)));
}

bool specimen_take(specimen *s, const row_store *store, error *err) {
    *s = (specimen){.shape = row_store_shape(store)};
    store_view *view = store_view_open(store, err);
    bool ok = view && take_dense(s, store, &view->reading, err) && check_shape(s, store, err) &&
              take_rows(s, view, err);
    store_view_release(view);
    return ok;
}

void specimen_free(specimen *s) {
    network_destroy(s->network);
    model_settings_free(s->settings);
    free(s->ids);
    free(s->rows);
    free(s->dense);
}

static bool write_all(const specimen *s, row_store *store, error *err) {
    transaction t;
    run_writer writer = {0};
    bool ok = transaction_write(&t, row_store_database(store), err) &&
              run_writer_begin(&writer, store, &t, err);
    for (size_t i = 0; ok && i < (size_t)s->shape.tables * s->rows_per_table; i++)
        ok = run_writer_add(&writer, (row_key){s->ids[i], (uint32_t)(i / s->rows_per_table)},
                            (row_facts){.count = 1}, s->rows + i * s->shape.floats, err);
    ok = ok && run_writer_finish(&writer, err) &&
         stored_model_put_dense(store, &t, s->network, s->dense, err) &&
         stored_model_put_header(store, &t, s->settings->json, &(progress){0}, err);
    run_writer_free(&writer);
    return transaction_finish(&t, ok, err);
}

/* The store's file has no name by the time that it is written. */
static row_store *store_at(const specimen *s, const char *path, error *err) {
    row_store *store = row_store_create(path, s->shape, err);
    if (path)
        database_remove(path);
    if (store && write_all(s, store, err))
        return store;
    row_store_close(store);
    return NULL;
}

/* A daemon must start on a full disk, so shared memory stands in for the scratch folder. */
static row_store *scratch_store(const specimen *s, error *err) {
    path_buffer spare;
    error second;
    row_store *store = store_at(s, NULL, err);
    if (!store && path_format(&spare, &second, "/dev/shm/clickd-%" PRIx64 ".mdb", hash_entropy()))
        store = store_at(s, spare.text, &second);
    return store;
}

model *specimen_open(const specimen *s, const backend *device, precision_kind precision,
                     error *err) {
    static const row_remote nothing_more;
    size_t slots = SLOTS_PER_ROW * size_max(s->shape.tables, 1) * s->rows_per_table;
    model_options options = {
        device, slots * (s->shape.floats * sizeof(float) + MOST_BYTES_BESIDE_A_SLOT), precision};
    bool is_whole = has_shape(s, stored_model_row_shape(s->settings));
    return model_open_partial(scratch_store(s, err), options, is_whole ? NULL : &nothing_more, err);
}
