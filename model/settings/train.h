/* The config's `train`. */
#pragma once

#include "base/config/bind.h"
#include "kernels/formulas/optimizers.h"
#include "kernels/formulas/precision.h"
#include "model/settings/network.h"

/* A key that the type has no use for is NaN. */
typedef struct {
    optimizer_kind type;
    double lr, l2, epsilon;
    double beta1, beta2;        /* Adam */
    double initial_accumulator; /* Adagrad */
    double alpha;               /* RMSProp */
    double beta, l1;            /* FTRL */
} optimizer_settings;

/* DECAY_AUTO is a decay that was left out. Bound settings hold DECAY_NONE for it. */
typedef enum { DECAY_NONE, DECAY_LINEAR, DECAY_COSINE, DECAY_EXPONENTIAL, DECAY_AUTO } decay_kind;

#define LARGEST_LOSS_SCALE 0x1p30

enum { MOST_SIGHTINGS = UINT16_MAX };

typedef struct {
    uint32_t batch_size, seed;
    uint32_t micro_batches; /* 0 for as few as fit the budget */
    uint64_t memory_budget; /* 0 for none */
    precision_kind precision;
    double loss_scale; /* where fp16's starts */
    double clip_norm;  /* 0 for none */
    uint32_t warmup_steps, decay_steps;
    decay_kind decay;
    double decay_to;
    bool average;
    optimizer_settings optimizer, embedding_optimizer;

    uint32_t admit_after;  /* sightings; 1 admits every id at once */
    uint64_t admit_memory; /* bytes; 0 where admit_after is 1 */
    uint64_t expire_after; /* milliseconds; 0 for never */

    /* For `clickd train` alone. */
    uint32_t epochs, patience;
    bool shuffle;
    uint32_t shuffle_rows;
    uint32_t checkpoint_every; /* steps; 0 for never */
} train_settings;

/* For the binder. */
extern const field train_fields[];
bool finish_train(void *value, arena *memory, error *err);

/* Gives the bound optimizers the values that the config left out. */
void train_fill_optimizers(train_settings *t, const network_settings *n, size_t features);
