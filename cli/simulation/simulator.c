#include "cli/simulation/simulator.h"

#include "base/hash.h"
#include "kernels/formulas/elements.h"

enum { TRAFFIC_SEED = 20, MOST_IDS_IN_A_LIST = 4, TOPICS = 4 };

#define BASE_LOGIT (-2.2f)
#define APPEAL_RANGE 2.5f
#define MATCH_BONUS 1.5f

bool simulator_open(simulator *s, const model_settings *settings, uint64_t ids_per_feature,
                    error *err) {
    *s = (simulator){.settings = settings,
                     .ids_per_feature = ids_per_feature,
                     .encoder = encoder_create(settings, (feature_observer){0}, err),
                     .examples = batch_empty(settings)};
    return s->encoder != NULL;
}

void simulator_close(simulator *s) {
    encoder_destroy(s->encoder);
    arena_free(&s->memory);
    batch_free(&s->examples);
}

static float uniform(simulator *s) {
    return hash_uniform(TRAFFIC_SEED, s->draws++);
}

static bool draw_numbers(simulator *s, uint32_t count, column *c, error *err) {
    float *numbers = arena_allocate(&s->memory, count, sizeof *numbers, err);
    for (uint32_t example = 0; numbers && example < count; example++)
        numbers[example] = floorf(powf(100.0f, uniform(s))) - 1.0f;
    c->kind = VALUES_NUMBERS;
    c->numbers = numbers;
    c->count = count;
    return numbers != NULL;
}

static bool draw_lengths(simulator *s, uint32_t count, column *c, error *err) {
    uint32_t *lengths = arena_allocate(&s->memory, count, sizeof *lengths, err);
    c->count = 0;
    for (uint32_t example = 0; lengths && example < count; example++)
        c->count += lengths[example] = (uint32_t)(uniform(s) * (MOST_IDS_IN_A_LIST + 1));
    c->lengths = lengths;
    c->length_count = count;
    return lengths != NULL;
}

/* The id of rank n is drawn about 1/n as often as the first. */
static bool draw_ids(simulator *s, uint32_t count, bool lists, column *c, error *err) {
    c->count = count;
    if (lists && !draw_lengths(s, count, c, err))
        return false;
    int64_t *ids = arena_allocate(&s->memory, c->count, sizeof *ids, err);
    for (size_t i = 0; ids && i < c->count; i++)
        ids[i] = (int64_t)hash_mix((uint64_t)pow((double)s->ids_per_feature, uniform(s)));
    c->kind = VALUES_IDS;
    c->ids = ids;
    return ids != NULL;
}

static float click_logit(const simulator *s, uint32_t example) {
    const batch *b = &s->examples;
    const uint32_t *offsets = b->offsets.items + (size_t)example * b->fields;
    float logit = BASE_LOGIT, scale = APPEAL_RANGE / sqrtf((float)b->fields);
    uint64_t topics[2] = {0, 1};
    for (uint32_t f = 0; f < b->fields; f++) {
        for (uint32_t i = offsets[f]; i < offsets[f + 1]; i++) {
            uint64_t nature = hash_at(hash_at(s->tastes, f), b->ids.items[i]);
            logit += (2.0f * hash_uniform(nature, 0) - 1.0f) * scale;
            if (f < COUNT_OF(topics))
                topics[f] = nature % TOPICS;
        }
    }
    return topics[0] == topics[1] ? logit + MATCH_BONUS : logit;
}

bool simulator_draw(simulator *s, uint32_t count, error *err) {
    const feature_list *features = &s->settings->features;
    arena_reset(&s->memory);
    column *drawn = arena_allocate(&s->memory, features->count, sizeof *drawn, err);
    if (!drawn)
        return false;
    size_t used = 0;
    for (size_t i = 0; i < features->count; i++) {
        const feature_settings *f = &features->items[i];
        if (!feature_has_column(f, true))
            continue;
        column *c = &drawn[used++];
        c->name = span_of(f->name);
        if (f->type == FEATURE_NUMBER ? !draw_numbers(s, count, c, err)
                                      : !draw_ids(s, count, feature_is_list(f), c, err))
            return false;
    }
    s->block = (columns){.count = count, .features = drawn, .feature_count = used};
    s->examples.count = 0;
    if (!encoder_append(s->encoder, &s->block, &s->examples, err))
        return false;
    for (uint32_t example = 0; example < count; example++)
        s->examples.labels.items[example] =
            uniform(s) < sigmoid(click_logit(s, example)) ? 1.0f : 0.0f;
    return true;
}
