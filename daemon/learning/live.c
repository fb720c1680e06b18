#include "daemon/learning/live.h"

#include "base/sort/doubles.h"
#include "model/scoring/scorer.h"

#include <pthread.h>

enum { DELAYS_KEPT = 1000, CALIBRATION_BINS = 10 };

typedef struct {
    live_example *items;
    uint64_t added;
} example_ring;

struct live {
    size_t capacity;
    double sample_share, sample_credit;
    scorer *frozen;

    pthread_mutex_t lock; /* guards the rest */
    example_ring recent, sample;
    double delays[DELAYS_KEPT];
    uint64_t delays_added;
};

live *live_create(const feedback_settings *settings, model *frozen, error *err) {
    live *l = memory_zeroed(1, sizeof *l, err);
    if (!l)
        return NULL;
    pthread_mutex_init(&l->lock, NULL);
    l->capacity = settings->live_examples;
    l->sample_share = settings->frozen_share;
    l->sample_credit = 1;
    l->recent.items = memory_zeroed(l->capacity, sizeof(live_example), err);
    l->sample.items = memory_zeroed(l->capacity, sizeof(live_example), err);
    l->frozen = frozen ? scorer_create(frozen, 1, err) : NULL;
    if (l->recent.items && l->sample.items && (l->frozen || !frozen))
        return l;
    live_destroy(l);
    return NULL;
}

void live_destroy(live *l) {
    if (!l)
        return;
    scorer_destroy(l->frozen);
    free(l->recent.items);
    free(l->sample.items);
    pthread_mutex_destroy(&l->lock);
    free(l);
}

size_t live_capacity(const live *l) {
    return l->capacity;
}

static void push(const live *l, example_ring *ring, live_example example) {
    ring->items[ring->added++ % l->capacity] = example;
}

/* NULL for a step outside the sample. */
static const float *frozen_scores(live *l, const batch *b) {
    error leaves_it_out;
    scoring then;
    bool sampled = l->frozen && l->sample_credit >= 1;
    l->sample_credit += l->sample_share - sampled;
    if (!sampled || !scorer_score(l->frozen, b, &then, &leaves_it_out))
        return NULL;
    scorer_offer(l->frozen);
    return then.scores;
}

void live_note_step(live *l, const example_set *examples, const float *scores) {
    const batch *b = &examples->batch;
    const float *frozen = frozen_scores(l, b);
    pthread_mutex_lock(&l->lock);
    for (uint32_t i = 0; i < b->count; i++) {
        live_example example = {examples->origins.items[i].place, scores[i],
                                frozen ? frozen[i] : NAN, b->weights.items[i],
                                b->labels.items[i] > 0};
        push(l, &l->recent, example);
        if (!isnan(example.frozen_score))
            push(l, &l->sample, example);
    }
    pthread_mutex_unlock(&l->lock);
}

void live_note_delay(live *l, double seconds) {
    pthread_mutex_lock(&l->lock);
    l->delays[l->delays_added++ % DELAYS_KEPT] = (float)fmax(seconds, 0);
    pthread_mutex_unlock(&l->lock);
}

/* Measuring sorts, so it works on copies while the learner goes on. */
static bool copy_ring(live *l, const example_ring *ring, live_examples *copy, error *err) {
    if (!array_reserve(copy, l->capacity, err))
        return false;
    pthread_mutex_lock(&l->lock);
    copy->count = size_min(ring->added, l->capacity);
    memcpy(copy->items, ring->items, copy->count * sizeof *copy->items);
    pthread_mutex_unlock(&l->lock);
    return true;
}

static quality quality_of(const live_examples *examples, bool frozen, scored_example *room) {
    for (size_t i = 0; i < examples->count; i++) {
        live_example e = examples->items[i];
        room[i] = scored_example_from(frozen ? e.frozen_score : e.score, e.clicked, e.weight);
    }
    return quality_measure(room, examples->count);
}

static void bin_scores(const live_examples *examples, const scored_example *sorted,
                       calibration_curve *curve) {
    *curve = (calibration_curve){.count = CALIBRATION_BINS};
    for (size_t i = 0; i < examples->count; i++)
        curve->weight += examples->items[i].weight;
    for (size_t i = 0; i < examples->count;) {
        score_tie tie = score_tie_take(sorted, examples->count, &i);
        calibration_curve_add(curve, &tie);
    }
}

static void measure_delays(live *l, live_figures *figures) {
    double sorted[DELAYS_KEPT];
    pthread_mutex_lock(&l->lock);
    size_t count = size_min(l->delays_added, DELAYS_KEPT);
    memcpy(sorted, l->delays, sizeof sorted);
    pthread_mutex_unlock(&l->lock);
    qsort(sorted, count, sizeof *sorted, compare_doubles);
    figures->delay_median = count > 0 ? sorted[count / 2] : NAN;
    figures->delay_p99 = count > 0 ? sorted[count * 99 / 100] : NAN;
}

bool live_measure(live *l, live_figures *figures, error *err) {
    live_examples recent = {0}, sample = {0};
    scored_example *room = memory_zeroed(l->capacity, sizeof *room, err);
    bool ok =
        room && copy_ring(l, &l->recent, &recent, err) && copy_ring(l, &l->sample, &sample, err);
    if (ok) {
        figures->recent = quality_of(&recent, false, room);
        bin_scores(&recent, room, &figures->calibration);
        figures->sample = quality_of(&sample, false, room);
        figures->frozen = quality_of(&sample, true, room);
        measure_delays(l, figures);
    }
    free(room);
    free(recent.items);
    free(sample.items);
    return ok;
}

static int compare_places(const void *left, const void *right) {
    example_place a = ((const live_example *)left)->place, b = ((const live_example *)right)->place;
    return (a > b) - (a < b);
}

bool live_copy_recent(live *l, live_examples *copy, error *err) {
    if (!copy_ring(l, &l->recent, copy, err))
        return false;
    qsort(copy->items, copy->count, sizeof *copy->items, compare_places);
    return true;
}

const live_example *live_find(const live_examples *copy, example_place place) {
    return bsearch(&(live_example){.place = place}, copy->items, copy->count, sizeof *copy->items,
                   compare_places);
}

/* Each ring is its count, and its examples from the oldest on. */
static void save_ring(const live *l, const example_ring *ring, FILE *out) {
    uint64_t count = size_min(ring->added, l->capacity);
    fwrite(&count, sizeof count, 1, out);
    for (uint64_t i = ring->added - count; i < ring->added; i++)
        fwrite(&ring->items[i % l->capacity], sizeof(live_example), 1, out);
}

static void restore_ring(const live *l, example_ring *ring, span *saved) {
    uint64_t count = 0;
    live_example example;
    span_take(saved, &count, sizeof count);
    for (; count > 0 && span_take(saved, &example, sizeof example); count--)
        push(l, ring, example);
}

void live_save(live *l, FILE *out) {
    pthread_mutex_lock(&l->lock);
    save_ring(l, &l->recent, out);
    save_ring(l, &l->sample, out);
    pthread_mutex_unlock(&l->lock);
}

void live_restore(live *l, span saved) {
    pthread_mutex_lock(&l->lock);
    restore_ring(l, &l->recent, &saved);
    restore_ring(l, &l->sample, &saved);
    pthread_mutex_unlock(&l->lock);
}

void live_clear(live *l) {
    pthread_mutex_lock(&l->lock);
    l->recent.added = l->sample.added = 0;
    pthread_mutex_unlock(&l->lock);
}
