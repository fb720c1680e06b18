/* A small model, made-up examples for it, and a fingerprint of what it has learned. */
#pragma once

#include "model/scoring/scorer.h"
#include "model/training/trainer.h"
#include "tests/unit/check.h"

enum { ONE_BUCKET = 0, ROOMY = 1 << 20 }; /* cache sizes */

/* The features x, user, item and tags, and batches of 8. */
extern const char SMALL_MODEL[];

/* One feature of ids, with these keys under `train`. */
#define IDS_MODEL(train)                                                                           \
    "features: [{name: a, type: ids}]\nmodel: {dim: 2, hidden: []}\ntrain: {" train "}"

model_settings *new_settings(const char *yaml);

/* With a NULL path the store is scratch. */
model *model_on(const backend *device, const char *yaml, const char *path, size_t cache_bytes);

/* On the back end under test. */
model *new_model(const char *yaml, const char *path, size_t cache_bytes);
model *new_model_in(precision_kind precision, const char *yaml);
model *open_model(const char *path, size_t cache_bytes);
trainer *new_trainer(model *m);
scorer *new_scorer(model *m);

/* Adds an example of weight 1 whose numbers are all `number`, and whose fields all hold `ids`. */
void add_example(batch *b, float label, float number, const uint64_t *ids, uint32_t count);

/* Examples that are a function of the seed, with 0 to 2 ids below `ids_below` in each field. */
batch made_up_batch(const model *m, uint64_t seed, uint32_t count, uint64_t ids_below);

/* Fails the test unless the step is applied. */
void learn(trainer *t, const batch *b);
void learn_made_up(trainer *t, const model *m, uint64_t seed, uint32_t count, uint64_t ids_below);

/* One example whose fields all hold the `count` ids from `first` on. */
batch batch_of_ids(const model *m, uint64_t first, uint32_t count);
void learn_ids(trainer *t, const model *m, uint64_t first, uint32_t count, uint32_t time);

/* How many of those ids a request finds no row for. */
uint32_t unknown_among(model *m, uint64_t first, uint32_t count);

/* Scores, then offers the misses. */
scoring score(scorer *s, const batch *b);

/* Commits, and hashes the step, the dense weights, the rows, their facts and all their state. */
uint64_t commit_and_fingerprint(trainer *t, const model *m);

/* Fails the test unless the store then has the row. */
row_facts commit_and_read_row(trainer *t, const model *m, row_key key, float *values);
