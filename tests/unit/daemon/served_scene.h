/* A daemon without its ports: a state folder, a version that learns, and the control threads. */
#pragma once

#include "daemon/fleet/fleet.h"
#include "daemon/rollout/rollout.h"
#include "tests/unit/scratch.h"

enum { SCENE_BATCH = 8, SCENE_ITEMS = 5 };

/* It must not move while it is open. */
typedef struct {
    arena memory;
    runtime_settings runtime;
    feedback_settings feedback;
    fleet_settings fleet_settings;
    process process;
    served_model served;
    control control;
    fleet fleet;
} scene;

/* Opens the state folder and no model, as a replica begins. Its Redis is a socket in that folder,
 * at which nothing listens. */
void scene_open_empty(scene *s, const char *folder);
void scene_close_empty(scene *s);

/* Resumes the folder, or starts it cold. Closing commits nothing, as a crash would not. */
void scene_open(scene *s, const char *folder);
void scene_close(scene *s);

/* Sends so many batches of examples, in which only item 0 is clicked, and waits for the journal. */
void scene_send(scene *s, unsigned batches);

/* Sends them, and waits until the serving version has learned all that the journal holds. */
void scene_teach(scene *s, unsigned batches);

progress scene_learned(scene *s);

typedef struct {
    float scores[SCENE_ITEMS];
    uint64_t step;
    uint32_t degraded_ids;
} scene_scores;

/* The reply to a request with one candidate for each item. */
scene_scores scene_score(scene *s);

#define assert_same_scores(a, b) assert_memory_equal((a).scores, (b).scores, sizeof(a).scores)
#define assert_other_scores(a, b) assert_memory_not_equal((a).scores, (b).scores, sizeof(a).scores)

/* Saves the serving version, and returns its digest. */
digest_text scene_save(scene *s, const char *path);

/* Loads with no settings changed. Returns the report, or NULL. */
json_t *scene_load(scene *s, const char *path, catch_up_choice catch_up, error *failure);
