/* Judges a trial's arrays by those of the reference. */
#include "kernels/selftest/trial.h"

#include <string.h>

/* Some ten times what the order of a long fp32 sum explains, and far less than TF32 loses. */
#define TOLERANCE 3e-5

typedef union {
    float value;
    uint32_t bits;
} word;

static word word_at(const trial_array *a, size_t position) {
    word w;
    memcpy(&w, a->memory.host + position * sizeof w, sizeof w);
    return w;
}

static word element(const trial_array *a, size_t row, size_t column) {
    return word_at(a, a->guard + row * a->stride + column);
}

static bool is_inside(const trial_array *a, size_t position) {
    size_t offset = position - a->guard;
    return position >= a->guard && offset < a->rows * a->stride && offset % a->stride < a->columns;
}

static bool check_guards(const trial_array *a, size_t number, error *err) {
    for (size_t i = 0; i < a->memory.used / sizeof(word); i++)
        if (word_at(a, i).bits != trial_poison(number, i) && !is_inside(a, i))
            return fail(err, ERROR_FAILED, "%.9g was written outside %s, at offset %td",
                        word_at(a, i).value, a->name, (ptrdiff_t)i - (ptrdiff_t)a->guard);
    return true;
}

/* At least 1, the size of the inputs: a sum that cancels keeps the error of its terms. */
static double size_of_values(const trial_array *a) {
    double largest = 1.0;
    for (size_t r = 0; r < a->rows; r++) {
        for (size_t c = 0; c < a->columns; c++) {
            float size = fabsf(element(a, r, c).value);
            if (is_finite_float(size) && size > largest)
                largest = size;
        }
    }
    return largest;
}

/* Never NaN: what cannot be subtracted is either the same or infinitely far. */
static double difference(const trial *t, array_role role, word got, word expected) {
    if (t->exact || role == ARRAY_INPUT || role == ARRAY_WORDS || role == ARRAY_RECORDS)
        return got.bits == expected.bits ? 0.0 : INFINITY;
    if (is_trial_poison(got.bits))
        return INFINITY;
    if (is_finite_float(got.value) && is_finite_float(expected.value))
        return fabs((double)got.value - expected.value);
    bool same = isnan(expected.value) ? isnan(got.value) : got.value == expected.value;
    return t->not_finite && same ? 0.0 : INFINITY;
}

static bool check_values(const trial *t, const trial_array *a, const trial_array *reference,
                         double *worst_error, error *err) {
    double size = size_of_values(reference);
    for (size_t r = 0; r < a->rows; r++) {
        for (size_t c = 0; c < a->columns; c++) {
            word got = element(a, r, c), expected = element(reference, r, c);
            double relative = difference(t, a->role, got, expected) / size;
            if (relative > TOLERANCE)
                return fail(err, ERROR_FAILED, "%s[%zu][%zu] is %.9g (%08x%s), not %.9g (%08x)",
                            a->name, r, c, got.value, got.bits,
                            is_trial_poison(got.bits) ? ", never written" : "", expected.value,
                            expected.bits);
            if (relative > *worst_error)
                *worst_error = relative;
        }
    }
    return true;
}

bool trial_compare(const trial *subject, const trial *reference, double *worst_error, error *err) {
    for (size_t i = 0; i < subject->array_count; i++) {
        const trial_array *a = &subject->arrays[i];
        if (!check_guards(a, i, err))
            return false;
        if (a->role != ARRAY_SCRATCH &&
            !check_values(subject, a, &reference->arrays[i], worst_error, err))
            return false;
    }
    return true;
}
