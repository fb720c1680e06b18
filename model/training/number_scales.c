#include "model/training/number_scales.h"

#include <math.h>

/* Older values fade beyond so many, so that the scale follows a slow drift. */
#define MOST_VALUES 1048576.0

typedef struct {
    double count, mean, squares; /* the sum of the squared distances from the mean */
} moments;

/* Sums start from the old mean, or else the first value, so a large offset costs no digits. */
static moments with_column(moments m, const batch *b, size_t place) {
    double sum = 0;
    for (size_t row = 0; row < b->count; row++) {
        double x = b->numbers.items[row * b->numbers_per_example + place];
        if (isnan(x))
            continue;
        m.mean = m.count++ == 0 ? x : m.mean;
        sum += x - m.mean;
        m.squares += (x - m.mean) * (x - m.mean);
    }
    double shift = sum / fmax(m.count, 1);
    return (moments){m.count, m.mean + shift, fmax(m.squares - shift * sum, 0)};
}

void number_scales_update(const network *n, const batch *b, float *scales) {
    size_t width = number_scale_floats(n) / NUMBER_STATISTICS;
    for (size_t place = 0; place < b->numbers_per_example; place++) {
        if (n->settings->numbers.items[place]->transform != TRANSFORM_AUTO)
            continue;
        float *mean = scales + NUMBER_MEAN * width, *count = scales + NUMBER_COUNT * width;
        float *deviation = scales + NUMBER_DEVIATION * width;
        double variance = (double)*deviation * *deviation;
        moments m = with_column((moments){*count, *mean, variance * *count}, b, place);
        *mean = (float)m.mean;
        *deviation = (float)sqrt(m.squares / fmax(m.count, 1));
        *count = (float)fmin(m.count, MOST_VALUES);
        scales++;
    }
}
