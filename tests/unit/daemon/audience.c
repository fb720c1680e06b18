#include "tests/unit/daemon/audience.h"

#include "base/random.h"
#include "daemon/journal/event.h"
#include "protos/message.h"
#include "tests/unit/check.h"

#include <math.h>

enum { USER, ITEM, SITE, ID_FEATURES };

static const uint32_t distinct_ids[ID_FEATURES] = {20000, 200, 20};

audience audience_of(double click_rate, double per_second) {
    return (audience){.seed = 1,
                      .click_rate = click_rate,
                      .per_second = per_second,
                      .odds = 1,
                      .daily_clicks = 1,
                      .daily_traffic = 1};
}

static double wave(uint64_t time, uint64_t period, double phase) {
    return sin(2 * M_PI * ((period ? (double)(time % period) / (double)period : 0) + phase));
}

double audience_per_second(const audience *a, uint64_t time) {
    return a->per_second * pow(a->daily_traffic, wave(time, DAY, 0.2) / 2);
}

static double true_rate(const audience *a, uint64_t time, const showing *s, float price) {
    double logit = -0.45 - 0.8 * price;
    for (int feature = 0; feature < ID_FEATURES; feature++) {
        double phase = hash_uniform(feature, s->ids[feature][s->count]);
        logit += feature == ITEM ? wave(time, a->taste_period, phase) : 0.6 * wave(0, 0, phase);
    }
    double odds = a->odds * a->click_rate / (1 - a->click_rate) * exp(logit) *
                  pow(a->daily_clicks, wave(time, DAY, 0) / 2);
    return 1 - 1 / (1 + odds);
}

void audience_show(audience *a, uint64_t time, uint32_t count, double kept, showing *out) {
    out->count = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t own = hash_at(hash_mix(a->seed), a->shown++);
        for (int feature = 0; feature < ID_FEATURES; feature++) {
            float rank = hash_uniform(own, feature);
            out->ids[feature][out->count] = (int64_t)(rank * rank * (float)distinct_ids[feature]);
        }
        float price = 2 * hash_uniform(own, 3) - 1;
        double rate = true_rate(a, time, out, price);
        bool clicked = hash_uniform(own, 4) < rate;
        out->prices[out->count] = price + (float)a->price_error;
        out->labels[out->count] = clicked;
        out->true_rates[out->count] = (float)rate;
        out->count += clicked || hash_uniform(own, 5) < kept;
    }
}

span showing_pack(showing *s, arena *memory) {
    static char *const names[] = {"user", "item", "site", "price"};
    Clickd__V1__Column values[ID_FEATURES + 1], *candidates[ID_FEATURES + 1];
    for (int i = 0; i <= ID_FEATURES; i++) {
        candidates[i] = &values[i];
        values[i] = (Clickd__V1__Column)CLICKD__V1__COLUMN__INIT;
        values[i].name = names[i];
        values[i].ids = i < ID_FEATURES ? s->ids[i] : NULL;
        values[i].numbers = s->prices;
        *(i < ID_FEATURES ? &values[i].n_ids : &values[i].n_numbers) = s->count;
    }
    Clickd__V1__Feedback message = CLICKD__V1__FEEDBACK__INIT;
    message.n_labels = message.rows = s->count;
    message.labels = s->labels;
    message.n_candidates = ID_FEATURES + 1;
    message.candidates = candidates;
    error err;
    span payload;
    assert_ok(message_pack(&message.base, memory, &payload, &err));
    return payload;
}
