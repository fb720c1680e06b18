/* The circuit breaker's arithmetic: how strongly the latest labels say that clicks have become too
 * few or too many. Each case is a running sum of log-likelihood ratios that never falls below zero
 * (Page's CUSUM), so it means the same at any click rate, and needs no window to be chosen.
 *
 * Labels are held against the scores, and also against the click rate of the last hours, since a
 * model follows a slow decline with its scores. */
#pragma once

#include <assert.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    FEWER_THAN_SCORED,
    MORE_THAN_SCORED,
    FEWER_THAN_USUAL,
    MORE_THAN_USUAL,
    CASE_COUNT
} case_kind;

/* A case's sum, and totals of the examples since that sum was last zero. */
typedef struct {
    double nats;
    double examples, weight, expected_clicks, clicks;
} evidence_case;

/* How far scores are trusted. A model whose scores are off must be left to learn better ones. */
typedef enum { SCORES_UNTRIED, SCORES_LIKELY, SCORES_PROVEN } score_standing;

/* Stored as it is. */
typedef struct {
    evidence_case cases[CASE_COUNT];
    double squared_weights, weights; /* fading sums, which tell what one example is worth */
    uint32_t standing, good_trials;
    struct {
        double examples, click_examples, expected_clicks, clicks;
    } trial;
    struct {
        double click_examples, clicks, weight;
        uint64_t time;
    } usual;
} evidence;
static_assert(sizeof(evidence) == 248, "it is stored");

/* The factors of the odds that the cases test, for fewer and for more clicks. */
typedef struct {
    double limit, narrow[2], wide[2];
} evidence_limits;

/* Evidence grows when rare clicks are off by more than `limit` times, and shrinks when by less.
 * Against the usual rate, and scores that are only likely, the limit is squared. */
evidence_limits evidence_limits_of(double limit);

typedef struct {
    float score, weight;
    bool clicked;
} labelled_score;

/* Adds an example to each case. */
void evidence_weigh(evidence *e, const evidence_limits *limits, labelled_score x);

/* For an example that was learned, at a time in milliseconds: adds to what is usual, and to the
 * scores' standing. */
void evidence_accept(evidence *e, const evidence_limits *limits, labelled_score x, uint64_t time);

/* The sum of the strongest case. */
double evidence_nats(const evidence *e);

void evidence_drop_cases(evidence *e);
