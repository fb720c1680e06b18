/* bench: the reference model's speed on one thread, from a request's columns to its scores. The
 * peak is measured between the rounds of scoring, so that both meet the same clock and the same
 * noise. */
#include "base/clock.h"
#include "base/log.h"
#include "ops/bench/peak.h"
#include "ops/cli/commands.h"
#include "ops/simulation/rig.h"

enum {
    ROUNDS = 21,
    REQUEST_ROWS = 128,
    TRAINING_ROWS = 256,
    LARGE_ROWS = 4096,
    IDS_PER_FEATURE = 10000,
    WARM_UP_STEPS = 100,
};

#define ROUND_SECONDS 0.04

static const char reference_model[] =
    "features: [{name: I1..I13, type: number, transform: log}, {name: C1..C26, type: id}]\n"
    "model: {type: deepfm, dim: 16, hidden: [400, 400, 400]}";

typedef bool timed_work(rig *r, error *err);

static bool score(rig *r, error *err) {
    simulator *t = &r->traffic;
    scoring result;
    t->examples.rows = 0;
    if (!encoder_append(t->encoder, &t->block, &t->examples, err) ||
        !scorer_score(r->scorer, &t->examples, &result, err))
        return false;
    scorer_offer(r->scorer);
    return scores_are_finite(result.scores, t->examples.rows, err);
}

static bool learn(rig *r, error *err) {
    const float *scores;
    return rig_learn(r, &scores, err);
}

/* Every batch is new. Drawing it is not timed. */
static bool time_round(rig *r, timed_work *work, uint32_t rows, double *rate, error *err) {
    double seconds = 0, done = 0;
    while (seconds < ROUND_SECONDS) {
        if (!simulator_draw(&r->traffic, rows, err))
            return false;
        double start = clock_seconds();
        if (!work(r, err))
            return false;
        seconds += clock_seconds() - start;
        done += rows;
    }
    *rate = done / seconds;
    return true;
}

static int compare_doubles(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double median(double values[ROUNDS]) {
    qsort(values, ROUNDS, sizeof *values, compare_doubles);
    return values[ROUNDS / 2];
}

static bool add_figure(json_t *figures, const char *key, double value) {
    return json_object_set_new(figures, key, json_figure(value)) == 0;
}

static bool add_rate(rig *r, timed_work *work, uint32_t rows, json_t *figures, error *err) {
    double rates[ROUNDS];
    for (int round = 0; round < ROUNDS; round++)
        if (!time_round(r, work, rows, &rates[round], err))
            return false;
    char key[64];
    snprintf(key, sizeof key, "%s_%u_rows_per_second", work == score ? "score" : "train", rows);
    return add_figure(figures, key, median(rates));
}

/* Only the products count as work; the time also covers encoding, lookup and the pairs. */
static double flop_per_row(const network *n) {
    double flop = 0;
    for (uint32_t i = 0; i < n->layer_count; i++)
        flop += n->layers[i].weight ? 2.0 * (double)parameter_size(n->layers[i].weight) : 0;
    return flop;
}

static bool add_share_of_peak(rig *r, json_t *figures, error *err) {
    double rates[ROUNDS], peaks[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        peaks[round] = measure_peak_flops();
        if (!time_round(r, score, REQUEST_ROWS, &rates[round], err))
            return false;
    }
    double rate = median(rates), flops = rate * flop_per_row(&r->model->network);
    return add_figure(figures, "score_128_rows_per_second", rate) &&
           add_figure(figures, "score_128_gflops", flops / 1e9) &&
           add_figure(figures, "peak_gflops", median(peaks) / 1e9) &&
           add_figure(figures, "share_of_peak", flops / median(peaks));
}

static bool measure(rig *r, json_t *figures, error *err) {
    bool on_cpu = r->model->device->shares_host_memory;
    for (int step = 0; step < WARM_UP_STEPS; step++)
        if (!simulator_draw(&r->traffic, TRAINING_ROWS, err) || !learn(r, err))
            return false;
    if (!(on_cpu ? add_share_of_peak(r, figures, err)
                 : add_rate(r, score, REQUEST_ROWS, figures, err)) ||
        !add_rate(r, score, 1, figures, err) || !add_rate(r, learn, TRAINING_ROWS, figures, err))
        return false;
    /* A core gains nothing from larger batches, and a GPU needs them. */
    return on_cpu || (add_rate(r, score, LARGE_ROWS, figures, err) &&
                      add_rate(r, learn, LARGE_ROWS, figures, err));
}

static bool bench_device(const invocation *run, const backend *device, json_t *report, error *err) {
    log_info("measuring %s (%s)", device->name, device->description);
    json_t *figures = json_pack("{ss}", "description", device->description);
    if (json_object_set_new(report, device->name, figures) != 0)
        return false;
    rig r;
    rig_options options = {reference_model, device, run->runtime.cache_size, IDS_PER_FEATURE};
    bool ok = rig_open(&r, options, err) && measure(&r, figures, err);
    rig_close(&r);
    return ok;
}

bool command_bench(invocation *run, error *err) {
    const backend *cpu = cpu_backend(run->runtime.instructions, err);
    const backend *chosen = cpu ? invocation_device(run, err) : NULL;
    json_t *report = json_pack("{ss}", "model",
                               "DeepFM: 26 ids of 16, 13 numbers, 3 x 400 units; fp32; one thread");
    if (chosen && bench_device(run, cpu, report, err) &&
        (chosen == cpu || bench_device(run, chosen, report, err)))
        return invocation_report(run, report, err);
    json_decref(report);
    return false;
}
