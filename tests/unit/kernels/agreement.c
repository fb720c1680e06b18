#include "tests/unit/kernels/agreement.h"

#include "kernels/selftest/selftest.h"
#include "tests/emulator/emulator.h"
#include "tests/unit/check.h"

enum { OPERATIONS = 9, CARD_OPERATIONS = 12 };

typedef struct {
    selftest_result results[CARD_OPERATIONS];
    size_t count;
} report;

static void note_result(void *context, const selftest_result *result) {
    report *r = context;
    assert_true(r->count < CARD_OPERATIONS);
    assert_true(result->cases > 1);
    r->results[r->count++] = *result;
}

static report compare(const backend *subject, const backend *reference) {
    error err;
    report r = {0};
    assert_ok(selftest_operations(subject, reference, note_result, &r, &err));
    assert_int_equal(r.count, subject->card ? CARD_OPERATIONS : OPERATIONS);
    return r;
}

void assert_close_results(const backend *subject, const backend *reference) {
    compare(subject, reference);
}

void assert_same_results(const backend *subject, const backend *reference, const char *operation) {
    report r = compare(subject, reference);
    size_t checked = 0;
    for (size_t i = 0; i < r.count; i++) {
        if (operation && strcmp(operation, r.results[i].operation) != 0)
            continue;
        if (r.results[i].worst_error != 0.0)
            fail_msg("%s differs by %g", r.results[i].operation, r.results[i].worst_error);
        checked++;
    }
    assert_true(checked > 0);
}

static stream *create_stream(const backend *self, unsigned threads, error *err) {
    (void)threads;
    const backend_variant *variant = (const backend_variant *)self;
    if (variant->emulator_seed)
        setenv(EMULATOR_SEED_VARIABLE, variant->emulator_seed, 1);
    return variant->real->stream_create(variant->real, variant->threads, err);
}

backend_variant variant_of(const backend *real, unsigned threads, const char *emulator_seed) {
    backend_variant variant = {*real, real, threads, emulator_seed};
    variant.table.stream_create = create_stream;
    return variant;
}
