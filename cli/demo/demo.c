/* demo: this process plays the ad server and the operator of a real daemon. */
#include "base/clock.h"
#include "base/stop_signal.h"
#include "base/threads/thread.h"
#include "cli/client/admin_client.h"
#include "cli/client/predictor_client.h"
#include "cli/commands/commands.h"
#include "cli/demo/child_daemon.h"
#include "cli/simulation/simulator.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <unistd.h>

enum { ADS_PER_REQUEST = 128, IDS_PER_FEATURE = 2000, BAR_WIDTH = 40, ROUNDS_PER_PHASE = 8 };

/* The first rounds are short, because that is where the model learns fastest. */
enum { FIRST_ROUND_REQUESTS = 4, ROUND_REQUESTS = 64 };

#define LEARNING_SECONDS 120.0

static const char demo_config[] = "name: demo\n"
                                  "features:\n"
                                  "  - {name: audience, type: id}\n"
                                  "  - {name: ad, type: id}\n"
                                  "  - {name: site, type: id}\n"
                                  "  - {name: times_seen, type: number, transform: log}\n"
                                  "model: {type: deepfm, dim: 8, hidden: [64, 32]}\n"
                                  "train: {batch_size: 64, embedding_optimizer: {lr: 0.1}}\n"
                                  "runtime: {cache_size: 32MiB}\n";

typedef struct {
    child_daemon daemon;
    simulator traffic;
    arena memory; /* of the request at hand */
    FILE *story;
    json_t *report;
    uint64_t requests, failures;
    char version[64]; /* that the last reply named */
} demo;

/* A failed request is counted, and the ad server goes on. */
static bool request_scores(demo *d, error *err) {
    arena_reset(&d->memory);
    if (stop_signal_arrived())
        return fail(err, ERROR_FAILED, "interrupted");
    if (!simulator_draw(&d->traffic, ADS_PER_REQUEST, err))
        return false;
    const Clickd__V1__PredictResponse *reply =
        predictor_predict(d->daemon.client, &d->traffic.block, &d->memory, err);
    d->requests++;
    d->failures += !reply;
    if (reply)
        snprintf(d->version, sizeof d->version, "%s", reply->version);
    return true;
}

static bool show_ads(demo *d, error *err) {
    Clickd__V1__Feedback clicks;
    return request_scores(d, err) &&
           feedback_message(&d->traffic.block, &d->traffic.examples, &d->memory, &clicks, err) &&
           predictor_send_feedback(d->daemon.client, clicks, &d->memory, err);
}

typedef struct {
    json_int_t backlog, learned;
    double auc;
} standing;

static bool await_learning(const demo *d, standing *now, error *err) {
    for (double give_up_at = clock_seconds() + LEARNING_SECONDS; clock_seconds() < give_up_at;) {
        json_t *status = admin_status(&(admin_target){.state = d->daemon.state.text}, err);
        bool ok = status && json_take(status, err, "{sI sI}", "backlog", &now->backlog,
                                      "examples_learned", &now->learned);
        now->auc = json_number_value(json_object_get(json_object_get(status, "live"), "auc"));
        json_decref(status);
        if (!ok || now->backlog == 0)
            return ok;
        clock_sleep(0.01);
    }
    return fail(err, ERROR_FAILED, "the daemon has stopped learning");
}

static bool play_round(demo *d, size_t requests, json_t *aucs, error *err) {
    standing now;
    for (size_t i = 0; i < requests; i++)
        if (!show_ads(d, err))
            return false;
    if (!await_learning(d, &now, err))
        return false;
    fprintf(d->story, "  %7lld examples learned   live AUC %.3f  ", now.learned, now.auc);
    for (int i = 0; i < (int)((now.auc - 0.5) / 0.35 * BAR_WIDTH); i++)
        fputc('#', d->story);
    fputc('\n', d->story);
    if (isatty(fileno(d->story)))
        clock_sleep(0.3); /* for the reader's sake */
    return json_array_append_new(aucs, json_real(now.auc)) == 0;
}

static bool play_phase(demo *d, const char *key, size_t requests, const char *caption, error *err) {
    fprintf(d->story, "\n%s\n", caption);
    for (int round = 0; round < ROUNDS_PER_PHASE; round++) {
        if (!play_round(d, requests, json_object_get(d->report, key), err))
            return false;
        requests = size_min(2 * requests, ROUND_REQUESTS);
    }
    return true;
}

typedef struct {
    const child_daemon *daemon;
    bool loaded;
    error err;
    atomic_bool done;
} operator_task;

static void *save_and_load(void *context) {
    operator_task *task = context;
    admin_target target = {.state = task->daemon->state.text};
    path_buffer path;
    json_t *saved = path_format(&path, &task->err, "%s/checkpoint", task->daemon->folder.text)
                        ? admin_save(&target, path.text, &task->err)
                        : NULL;
    Clickd__V1__LoadRequest request = CLICKD__V1__LOAD_REQUEST__INIT;
    request.catch_up = true;
    json_t *loaded = saved ? admin_load(&target, path.text, request, &task->err) : NULL;
    task->loaded = loaded != NULL;
    json_decref(saved);
    json_decref(loaded);
    atomic_store(&task->done, true);
    return NULL;
}

static bool play_hot_load(demo *d, error *err) {
    fprintf(d->story,
            "\n3. An operator saves a checkpoint and hot-loads it, under traffic.\n"
            "  replies name version %s\n",
            d->version);
    uint64_t requests = d->requests, failures = d->failures;
    operator_task task = {.daemon = &d->daemon};
    thread helper = {0};
    bool ok = thread_start(&helper, "clickd-operator", save_and_load, &task, err);
    while (ok && !atomic_load(&task.done))
        ok = request_scores(d, err);
    thread_join(&helper);
    if (ok && !task.loaded)
        return fail(err, task.err.kind, "%s", task.err.message);
    if (!ok || !request_scores(d, err))
        return false;
    fprintf(d->story,
            "  replies name version %s; %" PRIu64 " requests meanwhile, %" PRIu64 " failed\n",
            d->version, d->requests - requests, d->failures - failures);
    return play_round(d, ROUND_REQUESTS, json_object_get(d->report, "auc_after_load"), err);
}

static bool play(demo *d, error *err) {
    const char *address, *device;
    if (!json_take(d->daemon.first_status, err, "{ss ss}", "listen", &address, "device_description",
                   &device))
        return false;
    fprintf(d->story,
            "A clickd daemon is serving on %s (%s). A simulated ad server asks it\nto score %d ads "
            "at a time over gRPC, and reports the clicks. The live AUC is that of the\nlast 10,000 "
            "ads, each scored before it was learned; 0.5 is a guess.\n",
            address, device, ADS_PER_REQUEST);
    if (!play_phase(d, "auc_from_cold_start", FIRST_ROUND_REQUESTS,
                    "1. The model starts untrained, and learns from the clicks.", err))
        return false;
    d->traffic.tastes++;
    if (!play_phase(d, "auc_after_shift", ROUND_REQUESTS,
                    "2. Overnight, the audience's tastes change completely.", err) ||
        !play_hot_load(d, err))
        return false;
    fprintf(d->story, "\nDone: %" PRIu64 " requests, %" PRIu64 " failed.\n", d->requests,
            d->failures);
    return (d->failures == 0 || fail(err, ERROR_FAILED, "some requests failed")) &&
           json_object_update_new(d->report,
                                  json_pack("{sI sI ss}", "requests", (json_int_t)d->requests,
                                            "failed_requests", (json_int_t)d->failures, "version",
                                            d->version)) == 0;
}

bool command_demo(invocation *run, error *err) {
    bool as_json = run->args.flags[FLAG_JSON] != NULL;
    demo d = {.story = as_json ? stderr : stdout,
              .report = json_pack("{s[] s[] s[]}", "auc_from_cold_start", "auc_after_shift",
                                  "auc_after_load")};
    stop_signal_catch();
    model_settings *settings =
        child_daemon_start(&d.daemon, demo_config, run, err)
            ? predictor_settings(d.daemon.client, &(config_node){.kind = NODE_EMPTY}, NULL, err)
            : NULL;
    bool ok =
        settings && simulator_open(&d.traffic, settings, IDS_PER_FEATURE, err) && play(&d, err);
    error later;
    ok = child_daemon_stop(&d.daemon, ok ? err : &later) && ok;
    ok = ok && (!as_json || invocation_report(run, json_incref(d.report), err));
    json_decref(d.report);
    simulator_close(&d.traffic);
    model_settings_free(settings);
    arena_free(&d.memory);
    return ok;
}
