#include "daemon/fleet/generation.h"

#include <inttypes.h>
#include <stdio.h>

_Static_assert(offsetof(row_key, table) + sizeof(uint32_t) == ROW_FIELD_BYTES, "a row's field");

generation_name generation_name_of(generation g) {
    generation_name name;
    snprintf(name.text, sizeof name.text, "%016" PRIx64, g.id);
    return name;
}

generation_key generation_bucket_key(const redis_keys *keys, generation g, uint32_t bucket) {
    generation_key key;
    snprintf(key.text, sizeof key.text, "clickd:%s:rows:%016" PRIx64 ":%u", keys->name, g.id,
             bucket);
    return key;
}

generation_key generation_updates_key(const redis_keys *keys, generation g) {
    generation_key key;
    snprintf(key.text, sizeof key.text, "clickd:{%s}:updates:%016" PRIx64, keys->name, g.id);
    return key;
}

bool generation_is_sound(generation g) {
    return g.buckets > 0 && g.buckets <= MOST_BUCKETS && (g.buckets & (g.buckets - 1)) == 0;
}

json_t *description_to_json(const generation_description *d, const char *settings_json) {
    return json_pack("{si so si ss ss sf so}", "format", FLEET_FORMAT, "generation",
                     json_hex(d->generation.id), "buckets", (int)d->generation.buckets, "version",
                     d->version, "stream", d->stream, "negative_sample_rate",
                     d->negative_sample_rate, "settings", json_loads(settings_json, 0, NULL));
}

bool description_from_json(const json_t *document, generation_description *d, error *err) {
    const char *id;
    int buckets;
    json_t *settings;
    *d = (generation_description){0};
    if (!json_check_format(document, FLEET_FORMAT, err) ||
        !json_take(document, err, "{ss si ss ss sF so}", "generation", &id, "buckets", &buckets,
                   "version", &d->version, "stream", &d->stream, "negative_sample_rate",
                   &d->negative_sample_rate, "settings", &settings) ||
        !json_parse_hex(id, &d->generation.id, err))
        return false;
    d->generation.buckets = (uint32_t)buckets;
    if (!generation_is_sound(d->generation))
        return fail(err, ERROR_INVALID, "%d is no number of buckets", buckets);
    d->settings = model_settings_from_json(settings, err);
    return d->settings != NULL;
}
