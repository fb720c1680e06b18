/* Runs every operation on two back ends with the same inputs, and compares the results. */
#pragma once

#include "kernels/backend.h"

typedef struct {
    const char *operation;
    unsigned cases;
    double worst_error; /* the largest difference, relative to the size of the expected values */
} selftest_result;

typedef void selftest_listener(void *context, const selftest_result *result);

/* Many shapes per operation, with guard zones around the outputs. Tells the listener, if there is
 * one, of each operation that passes. The error names the operation, the case and the values. */
bool selftest_operations(const backend *subject, const backend *reference,
                         selftest_listener *listener, void *context, error *err);

/* One small case per operation and precision: fast enough for every start. */
bool selftest_quick(const backend *subject, const backend *reference, error *err);
