/* The CPU back end. Its variants differ only in the tiles of products and in the inner loops. */
#pragma once

#include "kernels/backend.h"

/* From the narrowest to the widest of each kind of processor. But for int8, AVX2 and AVX-512 give
 * the same bits. */
typedef enum {
    INSTRUCTIONS_AUTO,
    INSTRUCTIONS_PORTABLE,
    INSTRUCTIONS_AVX2,
    INSTRUCTIONS_AVX512,
    INSTRUCTIONS_NEON,
    INSTRUCTION_SET_COUNT,
} instruction_set;

/* By instruction_set, ending with NULL. */
extern const char *const instruction_set_names[];

bool cpu_has(instruction_set instructions);
instruction_set cpu_widest_instructions(void);

/* Fails if this processor lacks the instructions. */
const backend *cpu_backend(instruction_set instructions, error *err);
