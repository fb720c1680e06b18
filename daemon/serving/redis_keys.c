#include "daemon/serving/redis_keys.h"

#include "base/memory.h"

bool redis_keys_of(const char *name, const feedback_settings *settings, arena *memory,
                   redis_keys *keys, error *err) {
    const struct {
        const char **key, *ending;
    } all[] = {{&keys->stream, "feedback"},        {&keys->queue, "queue"},
               {&keys->rejected, "rejected"},      {&keys->lease, "lease"},
               {&keys->learners, "learners"},      {&keys->head, "head"},
               {&keys->generations, "generations"}};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        *all[i].key = arena_format(memory, err, "clickd:{%s}:%s", name, all[i].ending);
        if (!*all[i].key)
            return false;
    }
    keys->stream = settings->stream ? settings->stream : keys->stream;
    keys->name = arena_copy(memory, span_of(name), err);
    return keys->name != NULL;
}
