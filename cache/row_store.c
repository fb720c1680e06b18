#include "cache/row_store.h"

#include "base/files.h"
#include "base/log.h"
#include "base/memory.h"

#include <stdio.h>

/* Table "blobs" maps names to bytes, and holds the header. Table "rows.N" maps an id to row_facts
 * followed by the floats. All numbers are little-endian. Format 2 adds the blobs of
 * pending_rows.c, and format 3 the dense weights' leads and the pace of training. A store of any
 * format may lack these, so raising one changes only its header. */
enum { FIRST_FORMAT = 1, STORE_FORMAT = 3, MOST_TABLES = 2048 };

typedef struct {
    uint32_t format;
    row_shape shape;
} store_header;
static_assert(sizeof(store_header) == 12, "it is stored");

struct row_store {
    const team *ranks;
    database *db;
    store_header header;
    table_handle blobs, rows[MOST_TABLES];
};

typedef struct {
    char text[32];
} table_name;

static table_name name_of(uint32_t table) {
    table_name name;
    snprintf(name.text, sizeof name.text, "rows.%u", table);
    return name;
}

static bool open_row_tables(row_store *store, transaction *t, bool create, error *err) {
    if (store->header.shape.tables > MOST_TABLES)
        return fail(err, ERROR_FAILED, "%s: too many tables", database_path(store->db));
    for (uint32_t i = 0; i < store->header.shape.tables; i++)
        if (!transaction_table(t, name_of(i).text, true, create, &store->rows[i], err))
            return false;
    return true;
}

static bool put_header(row_store *store, transaction *t, error *err) {
    store->header.format = STORE_FORMAT;
    span bytes = {(char *)&store->header, sizeof store->header};
    return row_store_put_blob(store, t, "header", bytes, err);
}

static bool read_header(row_store *store, transaction *t, error *err) {
    span blob;
    store_header *header = &store->header;
    if (!row_store_get_blob(store, t, "header", &blob, err))
        return false;
    memcpy(header, blob.data, size_min(blob.size, sizeof *header));
    return (header->format >= FIRST_FORMAT && header->format <= STORE_FORMAT) ||
           fail(err, ERROR_FAILED, "%s has format %u, and this clickd reads up to %d; upgrade it",
                database_path(store->db), header->format, STORE_FORMAT);
}

static row_store *open_store(const char *path, database_mode mode, row_shape shape, error *err) {
    row_store *store = memory_zeroed(1, sizeof *store, err);
    if (!store)
        return NULL;
    bool create = mode != DATABASE_EXISTING;
    store->header.shape = shape;
    store->db = database_open(path, mode, MOST_TABLES + 1, err);
    transaction t = {0};
    bool ok = store->db && transaction_write(&t, store->db, err) &&
              transaction_table(&t, "blobs", false, create, &store->blobs, err) &&
              (create ? put_header(store, &t, err) : read_header(store, &t, err)) &&
              open_row_tables(store, &t, create, err);
    if (transaction_finish(&t, ok, err))
        return store;
    row_store_close(store);
    return NULL;
}

row_store *row_store_create(const char *path, row_shape shape, error *err) {
    return path ? open_store(path, DATABASE_CREATE, shape, err)
                : open_store(path_for_scratch(), DATABASE_SCRATCH, shape, err);
}

row_store *row_store_open_to_read(const char *path, error *err) {
    return open_store(path, DATABASE_EXISTING, (row_shape){0}, err);
}

/* Raising has a transaction of its own, since one that fails closes the tables that it opened. */
row_store *row_store_open(const char *path, error *err) {
    row_store *store = row_store_open_to_read(path, err);
    if (!store || store->header.format == STORE_FORMAT)
        return store;
    transaction t;
    error cause;
    bool ok = transaction_write(&t, store->db, &cause) && put_header(store, &t, &cause);
    if (!transaction_finish(&t, ok, &cause))
        log_warning("cannot raise a store to format %d: %s", STORE_FORMAT, cause.message);
    return store;
}

void row_store_close(row_store *store) {
    if (store)
        database_close(store->db);
    free(store);
}

row_shape row_store_shape(const row_store *store) {
    return store->header.shape;
}

void row_store_set_team(row_store *store, const team *ranks) {
    store->ranks = ranks;
}

const team *row_store_team(const row_store *store) {
    return store->ranks;
}

database *row_store_database(const row_store *store) {
    return store->db;
}

static size_t stored_size(const row_store *store) {
    return sizeof(row_facts) + store->header.shape.floats * sizeof(float);
}

static bool unpack_facts(const row_store *store, span stored, row_facts *facts, error *err) {
    if (stored.size != stored_size(store))
        return fail_damaged(err, "%s is damaged: a row has %zu bytes, not %zu",
                            database_path(store->db), stored.size, stored_size(store));
    memcpy(facts, stored.data, sizeof *facts);
    return true;
}

static bool unpack_row(const row_store *store, span stored, row_facts *facts, float *values,
                       error *err) {
    if (!unpack_facts(store, stored, facts, err))
        return false;
    memcpy(values, stored.data + sizeof *facts, stored.size - sizeof *facts);
    return true;
}

bool row_store_get(const row_store *store, transaction *t, row_key key, bool *found,
                   row_facts *facts, float *values, error *err) {
    assert(key.table < store->header.shape.tables);
    span stored;
    if (!table_get(t, store->rows[key.table], numbered_key(&key.id), &stored, err))
        return false;
    *found = stored.data != NULL;
    return !*found || unpack_row(store, stored, facts, values, err);
}

static const table_tree *tree_of(transaction *t, known_tree *trees, uint32_t table) {
    if (!trees[table].is_known)
        trees[table] = (known_tree){table_tree_of(t, name_of(table).text), true};
    return &trees[table].tree;
}

bool row_store_get_many(const row_store *store, transaction *t, known_tree *trees,
                        wanted_row *const *rows, size_t count, error *err) {
    assert(count <= MOST_KEYS_AT_ONCE);
    wanted_key keys[MOST_KEYS_AT_ONCE] = {0};
    for (size_t i = 0; trees && i < count; i++)
        keys[i] = (wanted_key){tree_of(t, trees, rows[i]->key.table), .key = rows[i]->key.id};
    table_trees_find(keys, trees ? count : 0, stored_size(store));
    for (size_t i = 0; i < count; i++) {
        wanted_row *row = rows[i];
        span stored = {keys[i].value, stored_size(store)};
        row->found = true;
        if (stored.data
                ? !unpack_row(store, stored, &row->facts, row->values, err)
                : !row_store_get(store, t, row->key, &row->found, &row->facts, row->values, err))
            return false;
    }
    return true;
}

bool row_store_put(const row_store *store, transaction *t, row_key key, row_facts facts,
                   const float *values, bool appending, error *err) {
    assert(key.table < store->header.shape.tables);
    char *place = table_reserve(t, store->rows[key.table], numbered_key(&key.id),
                                stored_size(store), appending, err);
    if (!place)
        return false;
    memcpy(place, &facts, sizeof facts);
    memcpy(place + sizeof facts, values, store->header.shape.floats * sizeof(float));
    return true;
}

bool row_store_has(const row_store *store, transaction *t, row_key key, bool *found, error *err) {
    assert(key.table < store->header.shape.tables);
    span stored;
    bool ok = table_get(t, store->rows[key.table], numbered_key(&key.id), &stored, err);
    *found = ok && stored.data;
    return ok;
}

bool row_store_remove(const row_store *store, transaction *t, row_key key, error *err) {
    bool found;
    return row_store_has(store, t, key, &found, err) &&
           (!found || table_delete(t, store->rows[key.table], numbered_key(&key.id), err));
}

bool row_store_count(const row_store *store, transaction *t, uint32_t table, uint64_t *count,
                     error *err) {
    assert(table < store->header.shape.tables);
    return table_count(t, store->rows[table], count, err);
}

typedef struct {
    const row_store *store;
    row_visitor *visit;
    void *context;
    float *values;
} row_walk;

static bool visit_stored(void *context, span key, span stored, error *err) {
    const row_walk *walk = context;
    uint64_t id;
    row_facts facts;
    memcpy(&id, key.data, sizeof id);
    return unpack_row(walk->store, stored, &facts, walk->values, err) &&
           walk->visit(walk->context, id, facts, walk->values, err);
}

bool row_store_visit(const row_store *store, transaction *t, uint32_t table, row_visitor *visit,
                     void *context, error *err) {
    assert(table < store->header.shape.tables);
    row_walk walk = {store, visit, context,
                     memory_zeroed(store->header.shape.floats, sizeof(float), err)};
    bool ok = walk.values && table_visit(t, store->rows[table], visit_stored, &walk, err);
    free(walk.values);
    return ok;
}

typedef struct {
    const row_store *store;
    uint32_t table;
    listed_row *rows;
    size_t count;
} row_list;

static bool list_stored(void *context, span key, span stored, error *err) {
    row_list *list = context;
    listed_row *row = &list->rows[list->count++];
    row->key.table = list->table;
    memcpy(&row->key.id, key.data, sizeof row->key.id);
    return unpack_facts(list->store, stored, &row->facts, err);
}

bool row_store_list(const row_store *store, transaction *t, row_key from, listed_row *rows,
                    size_t most, size_t *count, error *err) {
    row_list list = {store, from.table, rows, 0};
    for (; list.table < store->header.shape.tables && list.count < most; list.table++, from.id = 0)
        if (!table_visit_some(t, store->rows[list.table], numbered_key(&from.id), most - list.count,
                              list_stored, &list, err))
            return false;
    *count = list.count;
    return true;
}

bool row_store_find_blob(const row_store *store, transaction *t, const char *name, span *blob,
                         error *err) {
    return table_get(t, store->blobs, span_of(name), blob, err);
}

bool row_store_get_blob(const row_store *store, transaction *t, const char *name, span *blob,
                        error *err) {
    return row_store_find_blob(store, t, name, blob, err) &&
           (blob->data ||
            fail_damaged(err, "%s is damaged: it lacks \"%s\"", database_path(store->db), name));
}

bool row_store_put_blob(const row_store *store, transaction *t, const char *name, span blob,
                        error *err) {
    return table_put(t, store->blobs, span_of(name), blob, err);
}

bool row_store_remove_blob(const row_store *store, transaction *t, const char *name, bool *found,
                           error *err) {
    span blob;
    if (!row_store_find_blob(store, t, name, &blob, err))
        return false;
    *found = blob.data != NULL;
    return !*found || table_delete(t, store->blobs, span_of(name), err);
}
