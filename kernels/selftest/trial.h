/* A trial: one case on one back end. The case asks for arrays, adjusts their host sides, uploads
 * them and queues its operation. Asking for the same arrays gives the same values on any back end.
 *
 *     guard | row 0 | gap | row 1 | gap | guard
 *
 * Guards, gaps and outputs start as poison, so a stray read shows as well as a stray write. */
#pragma once

#include "kernels/buffers.h"

/* A signalling NaN, which no arithmetic returns. It names its place, so that an overrun that copies
 * one guard to another shows too. */
static inline uint32_t trial_poison(size_t array, size_t position) {
    return (uint32_t)(0x7fa00000 | array << 16 | (position & 0xffff));
}

static inline bool is_trial_poison(uint32_t bits) {
    return bits >> 20 == trial_poison(0, 0) >> 20;
}

enum { MOST_TRIAL_ARRAYS = 14 };

typedef enum {
    ARRAY_INPUT,   /* random in [-1, 1), and must not change */
    ARRAY_OUTPUT,  /* poisoned */
    ARRAY_UPDATED, /* random, and an output */
    ARRAY_WORDS,   /* integers that the case sets, and that must agree bit for bit afterwards */
    ARRAY_RECORDS, /* as ARRAY_WORDS, and aligned */
    ARRAY_SCRATCH, /* aligned, and the back end's own business, but for its guards */
} array_role;

typedef struct {
    const char *name;
    array_role role;
    size_t rows, columns, stride;
    size_t guard; /* words on each side */
    transfer memory;
} trial_array;

typedef struct {
    const backend *backend;
    stream *stream;
    error *err;
    trial_array arrays[MOST_TRIAL_ARRAYS];
    size_t array_count;
    uint64_t seed;
    bool failed; /* an array could not be had, so the case must touch none */

    /* Set by the case. */
    const char *name;
    bool exact;      /* outputs must agree bit for bit */
    bool not_finite; /* NaN or infinity went in, and must come out in the same places */
} trial;

/* Failures of all later calls go to `err`. Close the trial even if opening fails. */
bool trial_open(trial *t, const backend *b, error *err);
void trial_close(trial *t);

/* Forgets the last case, but keeps its memory. */
void trial_begin(trial *t, uint64_t seed);

mirrored trial_matrix(trial *t, const char *name, array_role role, size_t rows, size_t columns,
                      size_t stride);
mirrored trial_vector(trial *t, const char *name, array_role role, size_t count);

/* A number below `limit` that depends only on the case and the position. */
uint32_t trial_random(const trial *t, size_t position, uint32_t limit);

void trial_upload(trial *t);

/* Brings every array back to the host. */
bool trial_finish(trial *t);

/* Compares two finished trials. Raises `worst_error` to their largest relative difference. */
bool trial_compare(const trial *subject, const trial *reference, double *worst_error, error *err);

/* The one list of cases, by operation. Each list starts with the small case that every start on a
 * GPU runs, and holds one large enough for three CPU threads to share. */
typedef struct {
    const char *operation;
    unsigned count;
    void (*queue)(trial *t, unsigned index);
} case_list;

extern const case_list gemm_cases, copy_rows_cases, gather_sum_cases, pair_dot_cases, map_cases,
    column_sum_cases, normalize_cases, logloss_cases, optimize_cases;

/* Only for a subject that is a card. */
extern const case_list key_cases, perceptron_cases, graph_cases;
