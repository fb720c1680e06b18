#include "model/training/weighing.h"

#include <float.h>
#include <math.h>

/* A usual weight is the geometric mean of about so many examples. */
#define USUAL_OF 64.0f

/* An example may weigh so many times the heaviest recent one of its label. */
#define MOST_OVER_HEAVIEST 4.0f

/* The heaviest recent weight of a label fades by this with each example of that label. */
#define HEAVIEST_FADES_BY (1.0f - 1.0f / 4096)

/* A ceiling rises by this with each example. That is slower than the unit follows a new common
 * factor, so the examples in between cannot lift the ceiling for one another. */
#define CEILING_RISES_BY (1.0f + 1.0f / 64)

/* No ratio of weights is taken to be further from 1, so that squared gradients stay floats. */
#define WIDEST_RATIO 1e9f

static float count_one_more(float *seen) {
    return *seen = fminf(*seen + 1, USUAL_OF);
}

static void follow(float *usual, float seen, float weight) {
    if (*usual == 0)
        *usual = weight;
    else if (weight != *usual)
        *usual = (float)(*usual * pow((double)weight / *usual, 1.0 / seen));
}

static float highest_ceiling(const weighing_state *s, bool click) {
    return fminf(MOST_OVER_HEAVIEST * fmaxf(s->heaviest[click], 1), WIDEST_RATIO);
}

/* The capped weight, in the unit. Until a non-click sets the unit, the first example does. */
static float limited_ratio(weighing_state *s, bool click, float weight) {
    if (s->unit == 0 || (!click && s->units_seen == 0))
        s->unit = weight;
    for (int label = 0; label < 2; label++)
        s->ceiling[label] = fminf(fmaxf(s->ceiling[label] * CEILING_RISES_BY, MOST_OVER_HEAVIEST),
                                  highest_ceiling(s, label));
    float ratio = fminf(fmaxf(weight / s->unit, 1 / WIDEST_RATIO), s->ceiling[click]);
    s->heaviest[click] = fmaxf(s->heaviest[click] * HEAVIEST_FADES_BY, ratio);
    return ratio;
}

/* The lighter label's usual weight, in the unit. When the unit changes, only the next clicks tell
 * whether their weight has too, as with a common factor, or not, as with a new sample rate. Until
 * then this takes the larger, so that no example counts too much. */
static float lighter_usual_weight(const weighing_state *s) {
    if (s->click_weight == 0)
        return 1;
    float click = fmaxf(s->click_weight, s->own_click_weight / s->unit);
    return fmaxf(fminf(click, 1), 1 / WIDEST_RATIO);
}

/* An example is measured against those before it. The first click has only itself. */
static float weigh(weighing_state *s, bool click, float weight) {
    float ratio = limited_ratio(s, click, weight), lighter = lighter_usual_weight(s);
    bool knew_clicks = s->clicks_seen > 0;
    if (!click) {
        follow(&s->unit, count_one_more(&s->units_seen), weight);
    } else if (s->units_seen > 0) {
        follow(&s->click_weight, count_one_more(&s->clicks_seen), ratio);
        follow(&s->own_click_weight, s->clicks_seen, fminf(weight, ratio * s->unit));
    }
    return ratio / (knew_clicks ? lighter : lighter_usual_weight(s));
}

void weigh_examples(weighing_state *state, const batch *b, float *counted) {
    for (uint32_t i = 0; i < b->count; i++) {
        float weight = b->weights.items[i];
        counted[i] = weight >= FLT_MIN ? weigh(state, b->labels.items[i] > 0, weight) : 0;
    }
}

double weight_of_a_click(const weighing_state *state) {
    return fmaxf(state->click_weight, 1);
}
