#include "model/store/warm.h"

#include "base/memory.h"
#include "cache/cache_filler.h"

typedef struct {
    uint32_t tables[MOST_FEATURES]; /* from the warm model's numbers to ours */
    row_key keys[MOST_KEYS_TO_FILL];
} warming;

/* Returns how many keys are left. */
static size_t translate_keys(warming *w, size_t listed) {
    size_t count = 0;
    for (size_t i = 0; i < listed; i++)
        if (w->tables[w->keys[i].table] != NO_TABLE)
            w->keys[count++] = (row_key){w->keys[i].id, w->tables[w->keys[i].table]};
    return count;
}

bool model_warm_like(model *cold, const model *warm, error *err) {
    warming *w = memory_zeroed(1, sizeof *w, err);
    cache_filler *filler = w ? cache_filler_create(cold->tiers, err) : NULL;
    bool ok = filler != NULL, more = true;
    for (size_t i = 0; ok && i < warm->settings->tables.count; i++)
        w->tables[i] = model_table_number(cold->settings, warm->settings->tables.items[i].name);
    for (size_t position = 0, listed; ok && more;) {
        more = row_tiers_list_cached(warm->tiers, &position, w->keys, COUNT_OF(w->keys), &listed);
        ok = cache_filler_offer(filler, w->keys, translate_keys(w, listed), err);
    }
    cache_filler_destroy(filler);
    free(w);
    return ok;
}
