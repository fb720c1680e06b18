/* An untrained model on a device, with a trainer, a scorer and traffic to drive them. */
#pragma once

#include "cli/simulation/simulator.h"
#include "model/scoring/scorer.h"
#include "model/training/trainer.h"

typedef struct {
    const char *config; /* YAML */
    const backend *device;
    size_t cache_bytes;
    uint64_t ids_per_feature;
    precision_kind precision; /* of scoring */
} rig_options;

typedef struct {
    model *model;
    trainer *trainer;
    scorer *scorer;
    simulator traffic;
} rig;

/* Everything runs on the calling thread. Close the rig even if this fails. */
bool rig_open(rig *r, rig_options options, error *err);
void rig_close(rig *r);

/* Learns the traffic's last draw, committing first if that is due. A dropped step is an error. */
bool rig_learn(rig *r, const float **scores, error *err);
