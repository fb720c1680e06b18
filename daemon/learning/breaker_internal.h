/* What the breaker shares with its inquiries. */
#pragma once

#include "daemon/learning/breaker.h"
#include "model/scoring/scorer.h"

typedef struct {
    bool is_open, at_end;
    evidence doubt;
    bool asks[CASE_COUNT];   /* the cases that raised the doubt, and are not yet cleared */
    bool awaits_labels;      /* some of what it has read was suspect */
    bool breaks_new_ground;  /* and else a suspect span is not read to its end once more */
    bool suspect;            /* the last example was */
    uint64_t read_from;      /* the examples before those that it is weighing */
    uint64_t began, reached; /* the times of its first and last examples */
} inquiry;

struct breaker {
    const feedback_settings *settings;
    evidence_limits limits;
    breaker_memory memory;
    evidence after_step;                /* with the batch that was last asked about */
    uint64_t read_until, cleared_until; /* how far inquiries have read, and answered their doubts */

    inquiry inquiry;
    model *model;
    scorer *scorer; /* made at the first doubt */
    example_reader *reader;
    walk ahead;
    example_set read;
};

void inquiry_weigh(breaker *b, const example_set *set, const float *scores);

/* Whether what was weighed raises a doubt. It notes which cases do. */
bool inquiry_is_due(breaker *b, journal_position after);
void inquiry_begin(breaker *b, journal_position after);

static inline labelled_score labelled_score_of(const example_set *set, const float *scores,
                                               uint32_t row) {
    return (labelled_score){scores[row], set->batch.weights.items[row],
                            set->batch.labels.items[row] > 0};
}
