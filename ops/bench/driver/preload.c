#include "ops/bench/driver/preload.h"

#include "cache/cache_filler.h"

enum { KEYS_AT_ONCE = 1024 };

static bool offer_all(row_tiers *tiers, cache_filler *filler, error *err) {
    listed_row rows[KEYS_AT_ONCE];
    row_key keys[KEYS_AT_ONCE];
    size_t count;
    for (row_key from = {0};; from = row_key_next(keys[count - 1])) {
        if (!row_tiers_list(tiers, from, rows, KEYS_AT_ONCE, &count, err))
            return false;
        if (count == 0)
            return true;
        for (size_t i = 0; i < count; i++)
            keys[i] = rows[i].key;
        if (!cache_filler_offer(filler, keys, count, err))
            return false;
    }
}

bool preload_rows(model *m, error *err) {
    cache_filler *filler = cache_filler_create(m->tiers, err);
    bool ok = filler && offer_all(m->tiers, filler, err);
    cache_filler_destroy(filler);
    return ok;
}
