/* A generation is one copy of a model's rows in Redis, and the chain of updates that follows it.
 * The learner begins another whenever it cannot vouch for the last: after a start, a load, or a
 * loss. docs/fleet.md has the keys and their formats. */
#pragma once

#include "base/json/json.h"
#include "cache/row.h"
#include "daemon/serving/served_model.h"
#include "model/settings/settings.h"

/* The format of all that a fleet keeps in Redis, and of a replica's folder. */
enum { FLEET_FORMAT = 1 };

/* Rows are fields of hashes, called buckets, so that a script can check one before it writes. */
enum { LEAST_BUCKETS = 256, MOST_BUCKETS = 65536, ROW_FIELD_BYTES = 12 };

/* The names that have been published, so that a replica need not be told the only one. */
#define PUBLISHED_NAMES_KEY "clickd:published"

/* The field in which each bucket counts its writes. A bucket without it is lost, not empty. */
#define WRITES_FIELD "n"

typedef struct {
    uint64_t id;
    uint32_t buckets; /* a power of two */
} generation;

typedef struct {
    char text[24];
} generation_name;

typedef struct {
    char text[LONGEST_NAME + 64];
} generation_key;

generation_name generation_name_of(generation g);
generation_key generation_bucket_key(const redis_keys *keys, generation g, uint32_t bucket);
generation_key generation_updates_key(const redis_keys *keys, generation g);

static inline uint32_t generation_bucket_of(generation g, row_key key) {
    return (uint32_t)row_key_hash(key) & (g.buckets - 1);
}

/* A row_key begins with its id and its table, which are its field. */
static inline span row_field(const row_key *key) {
    return (span){(const char *)key, ROW_FIELD_BYTES};
}

bool generation_is_sound(generation g);

/* All that a replica needs to join a generation. */
typedef struct {
    generation generation;
    const char *version, *stream; /* `stream` is the key that takes feedback */
    double negative_sample_rate;
    model_settings *settings;
} generation_description;

/* Writes `settings_json` in place of the description's own `settings`. */
json_t *description_to_json(const generation_description *d, const char *settings_json);

/* The texts borrow from the document. The caller frees the settings. */
bool description_from_json(const json_t *document, generation_description *d, error *err);
