#include "model/store/sightings.h"

#include "base/memory.h"

#include <assert.h>
#include <stdio.h>

enum { WAYS = 8 };

/* A blob fits one page of the store. A larger one would need free pages in a row, and the file
 * would grow whenever they lie apart. */
enum { PER_BLOB = 500 };

static waiting_id *bucket_of(const sighting_table *t, uint64_t tag) {
    return t->places + ((tag >> 32) * t->buckets >> 32) * WAYS;
}

static bool is_of(waiting_id s, uint64_t tag) {
    return s != 0 && s - sighting_count(s) == tag;
}

/* The tag's place, or else the one to give up for it. */
static unsigned way_for(const waiting_id *bucket, uint64_t tag) {
    unsigned way = 0;
    while (way < WAYS - 1 && !is_of(bucket[way], tag))
        way++;
    return way;
}

uint32_t sighting_table_get(const sighting_table *t, uint64_t tag) {
    if (t->buckets == 0)
        return 0;
    const waiting_id *bucket = bucket_of(t, tag);
    waiting_id s = bucket[way_for(bucket, tag)];
    return is_of(s, tag) ? sighting_count(s) : 0;
}

void sighting_table_set(sighting_table *t, uint64_t tag, uint32_t count) {
    assert(sighting_count(tag) == 0 && count <= MOST_SIGHTINGS);
    if (t->buckets == 0)
        return;
    waiting_id *bucket = bucket_of(t, tag);
    unsigned way = way_for(bucket, tag);
    if (count > 0) {
        t->count += bucket[way] == 0;
        memmove(bucket + 1, bucket, way * sizeof *bucket);
        bucket[0] = tag | count;
    } else if (is_of(bucket[way], tag)) {
        t->count--;
        memmove(bucket + way, bucket + way + 1, (WAYS - 1 - way) * sizeof *bucket);
        bucket[WAYS - 1] = 0;
    }
}

bool sighting_table_init(sighting_table *t, size_t bytes, sighting_list list, error *err) {
    *t = (sighting_table){.buckets = bytes / (WAYS * sizeof(waiting_id))};
    t->places = memory_zeroed(t->buckets * WAYS, sizeof(waiting_id), err);
    if (!t->places)
        return fail_at(err, "cannot count sightings in %zu MiB (train.admit_memory)", bytes >> 20);
    for (size_t i = 0; i < list.count; i++) {
        uint32_t count = sighting_count(list.items[i]);
        sighting_table_set(t, list.items[i] - count, count);
    }
    return true;
}

void sighting_table_free(sighting_table *t) {
    free(t->places);
}

/* From the back, so that each bucket's oldest come first. */
bool sighting_table_list(const sighting_table *t, sighting_list *list, error *err) {
    *list = (sighting_list){memory_zeroed(t->count, sizeof(waiting_id), err), 0};
    for (size_t i = t->buckets * WAYS; list->items && i-- > 0;)
        if (t->places[i] != 0)
            list->items[list->count++] = t->places[i];
    assert(!list->items || list->count == t->count);
    return list->items != NULL;
}

typedef struct {
    char text[32];
} blob_name;

static blob_name name_of_blob(size_t first) {
    blob_name name;
    snprintf(name.text, sizeof name.text, "sightings.%08zu", first / PER_BLOB);
    return name;
}

static size_t blob_bytes(size_t first, size_t count) {
    return size_min(count - first, PER_BLOB) * sizeof(waiting_id);
}

bool sightings_put(const row_store *store, transaction *t, sighting_list list, error *err) {
    size_t first = 0;
    for (; first < list.count; first += PER_BLOB) {
        span blob = {(const char *)(list.items + first), blob_bytes(first, list.count)};
        if (!row_store_put_blob(store, t, name_of_blob(first).text, blob, err))
            return false;
    }
    for (bool left_over = true; left_over; first += PER_BLOB)
        if (!row_store_remove_blob(store, t, name_of_blob(first).text, &left_over, err))
            return false;
    return true;
}

bool sightings_get(const row_store *store, transaction *t, uint64_t count, sighting_list *list,
                   error *err) {
    *list = (sighting_list){memory_zeroed(count, sizeof(waiting_id), err), count};
    for (size_t first = 0; list->items && first < count; first += PER_BLOB) {
        span blob;
        if (!row_store_get_blob(store, t, name_of_blob(first).text, &blob, err))
            return false;
        if (blob.size != blob_bytes(first, count))
            return fail_damaged(err, "%s is damaged: %s has the wrong size",
                                database_path(row_store_database(store)), name_of_blob(first).text);
        memcpy(list->items + first, blob.data, blob.size);
    }
    return list->items != NULL;
}
