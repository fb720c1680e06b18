/* Simulated ad traffic for any model's features, as a function of a seed. Ids follow a power law.
 * The chance of a click depends on each id, and on how well the first two features' ids match. */
#pragma once

#include "model/features/encoder.h"

typedef struct {
    const model_settings *settings;
    uint64_t ids_per_feature;
    uint64_t tastes; /* change it, and the audience likes other things */
    uint64_t draws;  /* random numbers used so far */
    encoder *encoder;
    arena memory;

    /* The last examples drawn: as a client would send them, and encoded. */
    columns block;
    batch examples;
} simulator;

/* Borrows the settings. Close the simulator even if this fails. */
bool simulator_open(simulator *s, const model_settings *settings, uint64_t ids_per_feature,
                    error *err);
void simulator_close(simulator *s);

bool simulator_draw(simulator *s, uint32_t count, error *err);
