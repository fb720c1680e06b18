#include "tests/unit/daemon/served_scene.h"

#include "base/clock.h"
#include "daemon/feedback/intake.h"
#include "daemon/rollout/startup.h"
#include "daemon/serving/prediction.h"

#include <semaphore.h>

static const char CONFIG[] = "name: shop\n"
                             "features: [{name: item, type: id}]\n"
                             "model: {dim: 4, hidden: [8]}\n"
                             "train: {batch_size: 8}\n";

static error err;

static void open_folder(scene *s, const char *folder) {
    *s = (scene){0};
    assert_ok(config_bind(NULL, feedback_settings_fields, &s->feedback, &s->memory, &err) &&
              config_bind(NULL, fleet_settings_fields, &s->fleet_settings, &s->memory, &err));
    s->feedback.flush_after = 0;
    s->process.traffic = traffic_create(&err);
    atomic_store(&s->process.ready, true);
    served_model_init(&s->served, &s->process, &s->feedback);
    s->runtime = (runtime_settings){DEVICE_CPU, .threads = 1, .cache_size = 1 << 20};
    s->served.placement = (placement){&s->runtime, .purpose = TO_SERVE};
    s->served.context.workers = s->runtime.threads;
    s->fleet = (fleet){&s->served, .settings = &s->fleet_settings};
    assert_ok(s->process.traffic && placement_begin(&s->served.placement, &err) &&
              state_folder_open(&s->served.state, folder, &err));
}

void scene_open_empty(scene *s, const char *folder) {
    open_folder(s, folder);
    redis_url *url = arena_allocate(&s->memory, 1, sizeof *url, &err);
    const char *text = arena_format(&s->memory, &err, "unix://%s/redis", folder);
    assert_ok(url && text && redis_url_parse(text, &s->memory, url, &err));
    s->process.redis = redis_map_create(url, &err);
    s->fleet.is_replica = true;
    assert_ok(s->process.redis && served_model_set_name(&s->served, "shop", &err));
}

void scene_close_empty(scene *s) {
    served_model_free(&s->served);
    redis_map_destroy(s->process.redis);
    traffic_destroy(s->process.traffic);
    arena_free(&s->memory);
}

void scene_open(scene *s, const char *folder) {
    open_folder(s, folder);
    startup_options options = {.cold_start = true,
                               .config = config_parse(span_of(CONFIG), "test", &s->memory, &err)};
    s->control = (control){&s->served, .gate_tolerance = 0.05};
    rollout_log_init(&s->control.log);
    assert_ok(options.config && startup_open(&s->served, &options, &err));
    journal_position end = journal_end_of(journal_summarize(s->served.journal));
    assert_ok(startup_finish(&s->served, end, &err) && control_start(&s->control, &err));
    learning_release(s->served.current->learning);
}

void scene_close(scene *s) {
    control_stop(&s->control);
    startup_stop(&s->served);
    startup_close(&s->served);
    rollout_log_destroy(&s->control.log);
    scene_close_empty(s);
}

typedef struct {
    journal_batch batch;
    sem_t written;
    bool has_failed;
} delivery;

static void note_written(journal_batch *written, const error *failure) {
    delivery *d = (delivery *)written;
    d->has_failed = failure != NULL;
    sem_post(&d->written);
}

static journal_record example_record(scene *s, unsigned item) {
    const char *text = arena_format(
        &s->memory, &err, "{\"label\": %d, \"features\": {\"item\": %u}}", item == 0, item);
    assert_ok(text);
    journal_record record = {RECORD_JSON, .payload = span_of(text)};
    feedback_event event;
    assert_ok(event_decode(RECORD_JSON, record.payload, &s->memory, &event, &err) &&
              intake_validate(&s->served, DESK_REDIS_FEED, &event, &record, NULL, &err));
    return record;
}

void scene_send(scene *s, unsigned batches) {
    size_t count = (size_t)batches * SCENE_BATCH;
    journal_record *records = arena_allocate(&s->memory, count, sizeof *records, &err);
    assert_ok(records);
    for (unsigned i = 0; i < count; i++)
        records[i] = example_record(s, i % SCENE_ITEMS);
    delivery d = {.batch = {.records = records, .count = count, .done = note_written}};
    sem_init(&d.written, 0, 0);
    assert_ok(intake_submit(&s->fleet, &d.batch, &err));
    sem_wait(&d.written);
    sem_destroy(&d.written);
    assert_false(d.has_failed);
}

progress scene_learned(scene *s) {
    return learning_report(s->served.current->learning).learned;
}

void scene_teach(scene *s, unsigned batches) {
    if (batches > 0)
        scene_send(s, batches);
    while (scene_learned(s).position.examples < journal_summarize(s->served.journal).examples)
        clock_sleep(0.001);
}

typedef struct {
    prediction prediction;
    scene_scores reply;
} request;

static void keep_scores(prediction *p, const prediction_result *result, const error *failure) {
    if (failure)
        fail_msg("%s", failure->message);
    scene_scores *reply = &((request *)p)->reply;
    assert_int_equal(result->count, SCENE_ITEMS);
    memcpy(reply->scores, result->scores, sizeof reply->scores);
    reply->step = result->step;
    reply->degraded_ids = result->degraded_ids;
}

scene_scores scene_score(scene *s) {
    static const int64_t items[SCENE_ITEMS] = {0, 1, 2, 3, 4};
    column item = {span_of("item"), VALUES_IDS, .ids = items, .count = SCENE_ITEMS};
    request r = {.prediction = {.input = {SCENE_ITEMS, &item, .feature_count = 1},
                                .done = keep_scores,
                                .deadline = INFINITY}};
    prediction_run(&s->served, DESK_FIRST_WORKER, &r.prediction);
    return r.reply;
}

digest_text scene_save(scene *s, const char *path) {
    json_t *report = rollout_save(&s->control, path, &err);
    assert_ok(report);
    digest_text saved;
    snprintf(saved.text, sizeof saved.text, "%s",
             json_string_value(json_object_get(report, "digest")));
    json_decref(report);
    return saved;
}

json_t *scene_load(scene *s, const char *path, catch_up_choice catch_up, error *failure) {
    config_node no_changes = {.kind = NODE_MAP, .place = "test"};
    return rollout_load(&s->control, path, &(load_options){&no_changes, .catch_up = catch_up},
                        failure);
}
