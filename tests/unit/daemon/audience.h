/* Made-up ad traffic whose true click rates are known. It is a function of the seed. */
#pragma once

#include "base/arena.h"
#include "base/span.h"

#include <stdint.h>

#define SECOND ((uint64_t)1000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

#define AUDIENCE_FEATURES(price_transform)                                                         \
    "features: [{name: user, type: id}, {name: item, type: id}, {name: site, type: id},\n"         \
    "           {name: price, type: number, transform: " price_transform "}]\n"

enum { MOST_SHOWN = 1024 };

/* Any of these may be changed at any time. */
typedef struct {
    uint64_t seed, shown;
    double click_rate, per_second;      /* both roughly, and on average */
    double odds;                        /* a factor on every click's odds */
    double daily_clicks, daily_traffic; /* the day's high over its low */
    uint64_t taste_period;              /* in which the items' appeal comes round; 0 for never */
    double price_error;                 /* is added to the price that is reported */
} audience;

audience audience_of(double click_rate, double per_second);

typedef struct {
    uint32_t count;
    int64_t ids[3][MOST_SHOWN];
    float prices[MOST_SHOWN], labels[MOST_SHOWN], true_rates[MOST_SHOWN];
} showing;

double audience_per_second(const audience *a, uint64_t time);

/* Shows `count` ads, and keeps the clicked ones and a share of the others. */
void audience_show(audience *a, uint64_t time, uint32_t count, double kept, showing *out);

/* As a labelled Feedback message. */
span showing_pack(showing *s, arena *memory);
