/* Assertions that two back ends agree on every case of the self-test. */
#pragma once

#include "kernels/backend.h"

void assert_close_results(const backend *subject, const backend *reference);

/* Close in all operations, and the same in `operation`, or in all if that is NULL. */
void assert_same_results(const backend *subject, const backend *reference, const char *operation);

/* A back end whose streams are made in a way of its own, since the self-test makes them itself. */
typedef struct {
    backend table;
    const backend *real;
    unsigned threads;
    const char *emulator_seed; /* or NULL */
} backend_variant;

backend_variant variant_of(const backend *real, unsigned threads, const char *emulator_seed);
