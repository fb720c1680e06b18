/* selftest: a device against the CPU, operation by operation and then over whole training steps. */
#include "kernels/selftest/selftest.h"
#include "base/log.h"
#include "cli/commands/commands.h"
#include "cli/simulation/rig.h"

/* The cache is smaller than the steps' rows, so they pass through the buffers and the store too. */
enum { STEPS = 10, BATCH = 100, SCORES = (STEPS + 1) * BATCH, CACHE_BYTES = 64 << 10, IDS = 1000 };

#define SCORE_TOLERANCE 1e-4

#define FEATURES                                                                                   \
    "features: [{name: n1..n3, type: number, transform: log}, {name: c1..c6, type: id},"           \
    " {name: summed, type: ids}, {name: averaged, type: ids, pooling: mean}]\n"

static const struct {
    const char *name, *config;
} models[] = {
    {"wide_deep",
     FEATURES "model: {type: wide_deep, dim: 6, hidden: [50, 20]}\n"
              "train: {optimizer: {type: adagrad}, embedding_optimizer: {type: adam}}"},
    {"deepfm", FEATURES "model: {type: deepfm, dim: 16, hidden: [64, 32]}"},
    {"din", "features: [{name: user, type: id}, {name: item, type: id},"
            " {name: seen, type: sequence, table: item, target: item}]\n"
            "model: {type: din, dim: 8, hidden: [32], attention: [18], activation: dice}\n"
            "train: {optimizer: {type: sgd, lr: 0.1}, clip_norm: 0.2}"},
    {"dlrm", FEATURES "model: {type: dlrm, dim: 8, hidden: [32], bottom: [20], dropout: 0.25}\n"
                      "train: {optimizer: {type: rmsprop, epsilon: 0.001, l2: 0.01}}"},
    {"dcn_v2",
     FEATURES "model: {type: dcn_v2, dim: 4, hidden: [32], cross_rank: 5, batch_norm: true}\n"
              "train: {optimizer: {type: sgd, lr: 0.1}, embedding_optimizer: {type: ftrl}}"},
};

/* Each step's scores, and those of one more batch, which only the last step can have shaped. */
static bool train_and_score(const char *config, const backend *device, float *all, error *err) {
    rig r;
    const float *scores;
    scoring last;
    bool ok = rig_open(&r, (rig_options){config, device, CACHE_BYTES, IDS, PRECISION_FP32}, err);
    for (size_t step = 0; ok && step < STEPS; step++) {
        ok = simulator_draw(&r.traffic, BATCH, err) && rig_learn(&r, &scores, err);
        if (ok)
            memcpy(all + step * BATCH, scores, BATCH * sizeof *scores);
    }
    ok = ok && simulator_draw(&r.traffic, BATCH, err) &&
         scorer_score(r.scorer, &r.traffic.examples, &last, err);
    if (ok)
        memcpy(all + (size_t)STEPS * BATCH, last.scores, BATCH * sizeof *last.scores);
    rig_close(&r);
    return ok;
}

static bool compare_training(const char *config, const backend *subject, const backend *reference,
                             double *worst, error *err) {
    float got[SCORES], again[SCORES], expected[SCORES];
    if (!train_and_score(config, subject, got, err) ||
        !train_and_score(config, subject, again, err) ||
        !train_and_score(config, reference, expected, err))
        return false;
    *worst = 0;
    for (size_t i = 0; i < SCORES; i++) {
        double difference = fabsf(got[i] - expected[i]);
        if (!(difference <= SCORE_TOLERANCE))
            return fail(err, ERROR_FAILED, "after %zu steps, a score is %.9g and should be %.9g",
                        i / BATCH, got[i], expected[i]);
        if (got[i] != again[i])
            return fail(err, ERROR_FAILED, "after %zu steps, two runs give different scores",
                        i / BATCH);
        *worst = fmax(*worst, difference);
    }
    return true;
}

static void note_operation(void *errors, const selftest_result *result) {
    log_info("%s: %u cases pass", result->operation, result->cases);
    json_object_set_new(errors, result->operation, json_figure(result->worst_error));
}

static bool compare_all(const backend *subject, const backend *reference, json_t *report,
                        error *err) {
    if (!selftest_operations(subject, reference, note_operation,
                             json_object_get(report, "operation_error"), err))
        return false;
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        double worst;
        if (!compare_training(models[i].config, subject, reference, &worst, err))
            return fail_at(err, "%s", models[i].name);
        log_info("%s: %d training steps pass, and repeat bit for bit", models[i].name, STEPS);
        json_object_set_new(json_object_get(report, "score_error"), models[i].name,
                            json_figure(worst));
    }
    return true;
}

bool command_selftest(invocation *run, error *err) {
    bool on_cpu = run->runtime.device == DEVICE_CPU;
    const backend *subject = on_cpu ? invocation_device(run, err) : device_open_cuda(err);
    if (!subject && !on_cpu)
        return fail(
            err, ERROR_FAILED,
            "there is no GPU to test: %s (--set runtime.device=cpu tests the CPU's kernels)",
            err->message);
    const backend *reference = subject ? cpu_backend(INSTRUCTIONS_PORTABLE, err) : NULL;
    if (!reference)
        return false;
    json_t *report =
        json_pack("{ss ss s{} s{} sb}", "device", subject->name, "device_description",
                  subject->description, "operation_error", "score_error", "passed", true);
    if (report && compare_all(subject, reference, report, err))
        return invocation_report(run, report, err);
    json_decref(report);
    return fail_at(err, "%s failed its self-test", subject->description);
}
