/* bench: the reference model's speed on one thread, from a request's columns to its scores. Each
 * round measures the peak and every workload in turn, so that all meet the same clock and noise. */
#include "base/clock.h"
#include "base/log.h"
#include "base/sort/doubles.h"
#include "cli/commands/commands.h"
#include "cli/simulation/rig.h"
#include "kernels/cpu/cpu.h"

#ifdef __x86_64__
#include <immintrin.h>

/* Enough independent chains to fill two pipes of five stages. */
enum { CHAINS = 12, TURNS = 4000000 };

/* The empty asm makes each chain's value opaque, so that the compiler can neither merge nor drop
 * them. */
#define DEFINE_PEAK(name, instructions, vector, repeat, multiply_add)                              \
    __attribute__((target(instructions))) static double name(void) {                               \
        vector sums[CHAINS], small = repeat(1e-6f);                                                \
        for (int c = 0; c < CHAINS; c++)                                                           \
            sums[c] = repeat(1.0f);                                                                \
        double start = clock_seconds();                                                            \
        for (int turn = 0; turn < TURNS; turn++) {                                                 \
            _Pragma("GCC unroll 12") for (int c = 0; c < CHAINS; c++) {                            \
                vector sum = multiply_add(small, small, sums[c]);                                  \
                __asm__ volatile("" : "+v"(sum));                                                  \
                sums[c] = sum;                                                                     \
            }                                                                                      \
        }                                                                                          \
        double lanes = (double)sizeof(vector) / sizeof(float);                                     \
        return 2 * lanes * CHAINS * TURNS / (clock_seconds() - start);                             \
    }

DEFINE_PEAK(peak_avx2, "avx2,fma", __m256, _mm256_set1_ps, _mm256_fmadd_ps)
DEFINE_PEAK(peak_avx512, "avx512f", __m512, _mm512_set1_ps, _mm512_fmadd_ps)
#endif

/* This core's fp32 multiply-adds with its widest instructions and no memory traffic, over a few
 * milliseconds, in FLOP a second. NaN on a processor for which we have no such loop. */
static double measure_peak_flops(void) {
#ifdef __x86_64__
    if (cpu_widest_instructions() == INSTRUCTIONS_AVX512)
        return peak_avx512();
    if (cpu_widest_instructions() == INSTRUCTIONS_AVX2)
        return peak_avx2();
#endif
    return NAN;
}

enum { ROUNDS = 41, IDS_PER_FEATURE = 10000, WARM_UP_STEPS = 100, WARM_UP_BATCH = 256 };

#define ROUND_SECONDS 0.04

static const char reference_model[] =
    "features: [{name: I1..I13, type: number, transform: log}, {name: C1..C26, type: id}]\n"
    "model: {type: deepfm, dim: 16, hidden: [400, 400, 400]}";

typedef bool timed_work(rig *r, error *err);

static bool score(rig *r, error *err) {
    simulator *t = &r->traffic;
    scoring result;
    t->examples.count = 0;
    if (!encoder_append(t->encoder, &t->block, &t->examples, err) ||
        !scorer_score(r->scorer, &t->examples, &result, err))
        return false;
    scorer_offer(r->scorer);
    return scores_are_finite(result.scores, t->examples.count, err);
}

static bool learn(rig *r, error *err) {
    const float *scores;
    return rig_learn(r, &scores, err);
}

/* A core gains nothing from the large batches at the end, and a GPU needs them. */
static const struct {
    const char *key;
    timed_work *work;
    uint32_t count;
} workloads[] = {
    {"score_128_rows_per_second", score, 128},   {"score_1_rows_per_second", score, 1},
    {"train_256_rows_per_second", learn, 256},   {"score_4096_rows_per_second", score, 4096},
    {"train_4096_rows_per_second", learn, 4096},
};

enum { REFERENCE_WORKLOAD = 0, CPU_WORKLOADS = 3, WORKLOADS = COUNT_OF(workloads) };

/* Every batch is new. Drawing it is not timed. */
static bool time_round(rig *r, timed_work *work, uint32_t count, double *rate, error *err) {
    double seconds = 0, done = 0;
    while (seconds < ROUND_SECONDS) {
        if (!simulator_draw(&r->traffic, count, err))
            return false;
        double start = clock_seconds();
        if (!work(r, err))
            return false;
        seconds += clock_seconds() - start;
        done += count;
    }
    *rate = done / seconds;
    return true;
}

static double median(double values[ROUNDS]) {
    qsort(values, ROUNDS, sizeof *values, compare_doubles);
    return values[ROUNDS / 2];
}

static bool add_figure(json_t *figures, const char *key, double value) {
    return json_object_set_new(figures, key, json_figure(value)) == 0;
}

/* Only the products count as work; the time also covers encoding, lookup and the pairs. */
static double flop_per_example(const network *n) {
    double flop = 0;
    for (uint32_t i = 0; i < n->layer_count; i++)
        flop += n->layers[i].weight ? 2.0 * (double)parameter_size(n->layers[i].weight) : 0;
    return flop;
}

static bool add_share_of_peak(json_t *figures, double flops, double peak) {
    return add_figure(figures, "score_128_gflops", flops / 1e9) &&
           add_figure(figures, "peak_gflops", peak / 1e9) &&
           add_figure(figures, "share_of_peak", flops / peak);
}

static bool measure(rig *r, json_t *figures, error *err) {
    bool on_cpu = r->model->device->shares_host_memory;
    size_t count = on_cpu ? CPU_WORKLOADS : WORKLOADS;
    double rates[WORKLOADS][ROUNDS], peaks[ROUNDS];
    for (int step = 0; step < WARM_UP_STEPS; step++)
        if (!simulator_draw(&r->traffic, WARM_UP_BATCH, err) || !learn(r, err))
            return false;
    for (int round = 0; round < ROUNDS; round++) {
        peaks[round] = on_cpu ? measure_peak_flops() : NAN;
        for (size_t w = 0; w < count; w++)
            if (!time_round(r, workloads[w].work, workloads[w].count, &rates[w][round], err))
                return false;
    }
    for (size_t w = 0; w < count; w++)
        if (!add_figure(figures, workloads[w].key, median(rates[w])))
            return false;
    double flops = median(rates[REFERENCE_WORKLOAD]) * flop_per_example(r->model->network);
    bool peak_applies = on_cpu && r->model->pool.precision == PRECISION_FP32;
    return !peak_applies || add_share_of_peak(figures, flops, median(peaks));
}

static bool bench_device(const invocation *run, const backend *device, json_t *report, error *err) {
    log_info("measuring %s (%s)", device->name, device->description);
    json_t *figures = json_pack("{ss}", "description", device->description);
    if (json_object_set_new(report, device->name, figures) != 0)
        return false;
    rig r;
    model_options given = runtime_model_options(&run->runtime, device);
    rig_options options = {reference_model, device, given.cache_bytes, IDS_PER_FEATURE,
                           given.precision};
    bool ok = rig_open(&r, options, err) && measure(&r, figures, err);
    rig_close(&r);
    return ok;
}

bool command_bench(invocation *run, error *err) {
    const backend *cpu = cpu_backend(run->runtime.instructions, err);
    const backend *chosen = cpu ? invocation_device(run, err) : NULL;
    json_t *report =
        json_pack("{ss++}", "model", "DeepFM: 26 ids of 16, 13 numbers, 3 x 400 units; ",
                  scoring_precision_names[run->runtime.precision], "; one thread");
    if (chosen && bench_device(run, cpu, report, err) &&
        (chosen == cpu || bench_device(run, chosen, report, err)))
        return invocation_report(run, report, err);
    json_decref(report);
    return false;
}
