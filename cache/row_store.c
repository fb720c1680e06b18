/* Opening the store, and its blobs. */
#include "cache/store_file.h"

#include "base/files.h"
#include "base/lmdb/spare_header.h"
#include "base/lmdb/structure.h"
#include "base/memory.h"
#include "cache/store_view.h"

static uint64_t blob_check(span name, span blob) {
    return hash_bytes_128(blob.data, blob.size, hash_bytes(name.data, name.size)).low;
}

/* Takes the checksum off a stored blob. */
static bool unwrap(const row_store *store, span name, span *blob, error *err) {
    if (blob->size >= sizeof(uint64_t)) {
        blob->size -= sizeof(uint64_t);
        if (*(const loose_word *)(blob->data + blob->size) == blob_check(name, *blob))
            return true;
    }
    return database_fail_damaged(store->db, err, "\"%s\" does not match its checksum",
                                 span_printable(name).text);
}

typedef struct {
    const row_store *store;
    transaction *t;
    uint64_t count;
} blob_tour;

static bool verify_blob(void *context, span name, span blob, error *err) {
    blob_tour *tour = context;
    span found;
    tour->count++;
    return table_get(tour->t, tour->store->blobs, name, &found, err) &&
           (found.data == blob.data ||
            database_fail_damaged(tour->store->db, err, "its blobs are out of order")) &&
           unwrap(tour->store, name, &blob, err);
}

bool row_store_verify_blobs(const row_store *store, transaction *t, error *err) {
    blob_tour tour = {store, t, 0};
    uint64_t count;
    return table_visit(t, store->blobs, verify_blob, &tour, err) &&
           table_count(t, store->blobs, &count, err) &&
           (count == tour.count || database_fail_damaged(store->db, err, "it has lost a blob"));
}

/* A blob is absent only if all others are sound, for it may be one whose name was damaged. */
bool row_store_find_blob(const row_store *store, transaction *t, const char *name, span *blob,
                         error *err) {
    if (!table_get(t, store->blobs, span_of(name), blob, err))
        return false;
    if (store->header.format < STORE_FORMAT)
        return true;
    return blob->data ? unwrap(store, span_of(name), blob, err)
                      : row_store_verify_blobs(store, t, err);
}

bool row_store_get_blob(const row_store *store, transaction *t, const char *name, span *blob,
                        error *err) {
    return row_store_find_blob(store, t, name, blob, err) &&
           (blob->data || database_fail_damaged(store->db, err, "it lacks \"%s\"", name));
}

bool row_store_put_named(const row_store *store, transaction *t, span name, span blob, error *err) {
    assert(store->header.format == STORE_FORMAT);
    uint64_t check = blob_check(name, blob);
    char *place = table_reserve(t, store->blobs, name, blob.size + sizeof check, false, err);
    if (!place)
        return false;
    if (blob.size > 0)
        memcpy(place, blob.data, blob.size);
    memcpy(place + blob.size, &check, sizeof check);
    return true;
}

bool row_store_put_blob(const row_store *store, transaction *t, const char *name, span blob,
                        error *err) {
    return row_store_put_named(store, t, span_of(name), blob, err);
}

bool row_store_remove_blob(const row_store *store, transaction *t, const char *name, bool *found,
                           error *err) {
    span blob;
    if (!table_get(t, store->blobs, span_of(name), &blob, err))
        return false;
    *found = blob.data != NULL;
    return !*found || table_delete(t, store->blobs, span_of(name), err);
}

static bool start_file(row_store *store, transaction *t, error *err) {
    span header = {(const char *)&store->header, sizeof store->header};
    return row_store_put_blob(store, t, HEADER_BLOB, header, err) &&
           run_list_put(store, t, &(run_list){.next_number = 1}, err);
}

/* The headers of formats 1 to 3 have no checksum. */
static bool read_header(row_store *store, transaction *t, error *err) {
    span blob;
    store_header *header = &store->header;
    if (!row_store_get_blob(store, t, HEADER_BLOB, &blob, err))
        return false;
    bool is_checked = blob.size != sizeof *header;
    if (is_checked && !unwrap(store, span_of(HEADER_BLOB), &blob, err))
        return false;
    span_take(&blob, header, sizeof *header);
    if (header->format > STORE_FORMAT)
        return fail(err, ERROR_FAILED,
                    "%s has format %u, and this clickd reads up to %d; upgrade it",
                    database_path(store->db), header->format, STORE_FORMAT);
    return (header->format > 0 && is_checked == (header->format == STORE_FORMAT) &&
            header->shape.tables <= MOST_TABLES && header->shape.floats <= MOST_ROW_FLOATS) ||
           database_fail_damaged(store->db, err, "its header makes no sense");
}

static bool open_tables(row_store *store, transaction *t, bool create, error *err) {
    if (!transaction_table(t, "blobs", false, create, &store->blobs, err) ||
        !(create ? start_file(store, t, err) : read_header(store, t, err)))
        return false;
    store->form = segment_form_of(store->header.shape.floats);
    return store->header.format < STORE_FORMAT ||
           transaction_table(t, "segments", false, create, &store->segments, err);
}

typedef database *database_opener(const char *, database_mode, unsigned, error *);

static row_store *open_store(database_opener *open_file, const char *path, database_mode mode,
                             store_header header, error *err) {
    row_store *store = memory_zeroed(1, sizeof *store, err);
    if (!store)
        return NULL;
    store->header = header;
    pthread_mutex_init(&store->lock, NULL);
    bool exists = mode == DATABASE_EXISTING;
    if (!exists || structure_check_headers(path, err))
        store->db = open_file(path, mode, MOST_TABLES + 1, err);
    transaction t = {0};
    bool ok = store->db && transaction_write(&t, store->db, err) &&
              (!exists || (structure_check(&t, err) && spare_header_check(&t, err))) &&
              open_tables(store, &t, !exists, err);
    if (transaction_finish(&t, ok, err))
        return store;
    row_store_close(store);
    return NULL;
}

row_store *row_store_create(const char *path, row_shape shape, error *err) {
    assert(shape.tables <= MOST_TABLES && shape.floats <= MOST_ROW_FLOATS);
    store_header header = {STORE_FORMAT, shape};
    return open_store(database_open_scattered, path ? path : path_for_scratch(),
                      path ? DATABASE_CREATE : DATABASE_SCRATCH, header, err);
}

row_store *row_store_open_to_read(const char *path, error *err) {
    return open_store(database_open, path, DATABASE_EXISTING, (store_header){0}, err);
}

row_store *row_store_open_as_it_is(const char *path, error *err) {
    return open_store(database_open_scattered, path, DATABASE_EXISTING, (store_header){0}, err);
}

row_store *row_store_open(const char *path, error *err) {
    row_store *store = row_store_open_as_it_is(path, err);
    if (!store || store->header.format == STORE_FORMAT)
        return store;
    row_store_close(store);
    return store_upgrade(path, err) ? row_store_open_as_it_is(path, err) : NULL;
}

void row_store_close(row_store *store) {
    if (!store)
        return;
    store_view_release(store->view);
    database_close(store->db);
    pthread_mutex_destroy(&store->lock);
    free(store);
}

bool row_store_has_checksums(const row_store *store) {
    return store->header.format == STORE_FORMAT;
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

bool row_store_damage(row_store *store, error *found) {
    return database_damage(store->db, found);
}
