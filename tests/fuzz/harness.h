/* What the fuzzers share. Each runs in a folder that tests/e2e/fuzz has prepared, and takes the
 * first byte of an input as the choice among its parsers. */
#pragma once

#include "model/features/encoder.h"

#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data,
                           size_t size); // NOLINT(readability-identifier-naming)

/* Each fuzzer defines this. The bytes end where the memory does. */
void fuzz(unsigned choice, span bytes, arena *memory);

/* Aborts, so that libFuzzer keeps the input. */
static inline void require(bool holds, const char *what) {
    if (holds)
        return;
    fprintf(stderr, "this does not hold: %s\n", what);
    abort();
}

/* Bad input must be called that, with a reason, and never a fault of ours. */
void require_refusal(const error *err);

/* Of the config in that file. It lasts for the process. */
const model_settings *settings_in(const char *path);

/* Encodes the rows as the daemon would, and checks the batch. False if they are refused. */
bool encode(const model_settings *settings, const columns *input, bool is_request);

void write_file(const char *path, span bytes);
