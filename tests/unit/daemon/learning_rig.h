/* A daemon's journal, join, learner and breaker under a made-up clock, so that days take seconds.
 */
#pragma once

#include "daemon/journal/join.h"
#include "daemon/learning/breaker.h"
#include "daemon/learning/learner.h"
#include "tests/unit/daemon/audience.h"
#include "tests/unit/model/fixture.h"

typedef enum { LABELLED, JOINED, WAY_COUNT } sending_way;

typedef struct {
    sending_way way;
    uint64_t every;       /* the time between two messages */
    bool delays_are_even; /* over the window; else exponential, with a mean of an eighth of it */
    bool clicks_are_lost;
    bool prices_are_raw; /* the model reads them with no transform */
} sender;

typedef struct {
    uint64_t due, id;
} coming_click;

typedef struct {
    feedback_settings settings;
    sender sender;
    uint64_t now;

    uint64_t longest_hold; /* how long the breaker has kept steps waiting */

    journal *journal;
    join *join;
    model *model;
    learner *learner;
    breaker *breaker;
    uint64_t held_since, patient_until, impressions;
    double shows_owed;
    ARRAY(coming_click) coming;
    ARRAY(journal_record) outbox;
    arena memory;
} rig;

/* A cold start with the default settings, which may then be changed. The rig must not move. */
void rig_open(rig *r, const char *folder, sender how);
void rig_close(rig *r);

/* Ends early if the breaker trips. */
void rig_run(rig *r, audience *a, uint64_t duration);

typedef struct {
    double score, true_rate;
} score_and_rate;

/* The mean score and true click rate of some fixed requests, now. */
score_and_rate rig_mean_score(rig *r, const audience *a);

static inline bool rig_has_tripped(const rig *r) {
    return breaker_state_of(r->breaker) == BREAKER_TRIPPED;
}
