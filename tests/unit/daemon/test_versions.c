/* Versions in a state folder: loading, catching up, rolling back, and what a restart finds. */
#include "base/clock.h"
#include "cache/store_view.h"
#include "daemon/rollout/pausing.h"
#include "daemon/rollout/snapshots.h"
#include "daemon/serving/prediction.h"
#include "tests/unit/daemon/served_scene.h"

#include <fcntl.h>
#include <unistd.h>

static error err;

/* Releases the report. */
static json_int_t figure_in(json_t *report, const char *key) {
    assert_ok(report);
    json_t *value = json_object_get(report, key);
    assert_true(json_is_integer(value));
    json_int_t figure = json_integer_value(value);
    json_decref(report);
    return figure;
}

static bool has_store(scene *s, uint64_t file) {
    return path_exists(state_folder_store(&s->served.state, file).text);
}

TEST(a_load_serves_the_checkpoint_and_outlasts_a_restart) {
    scene s;
    path_buffer folder = scratch_path(state, "state"), saved = scratch_path(state, "saved");
    scene_open(&s, folder.text);
    scene_teach(&s, 3);
    scene_save(&s, saved.text);
    scene_scores early = scene_score(&s);
    scene_teach(&s, 4);
    scene_scores late = scene_score(&s);
    assert_other_scores(late, early);

    assert_int_equal(figure_in(scene_load(&s, saved.text, CATCH_UP_NEVER, &err), "step"), 3);
    scene_scores loaded = scene_score(&s);
    assert_same_scores(loaded, early);
    version_record serving = s.served.current->record;
    scene_close(&s);

    scene_open(&s, folder.text);
    scene_scores restarted = scene_score(&s);
    assert_string_equal(s.served.current->record.name, serving.name);
    assert_same_scores(restarted, early);
    scene_close(&s);
}

TEST(a_load_that_catches_up_reaches_the_bits_of_the_version_that_it_replaces) {
    scene s;
    path_buffer early = scratch_path(state, "early"), late = scratch_path(state, "late");
    scene_open(&s, scratch_path(state, "state").text);
    scene_teach(&s, 2);
    scene_save(&s, early.text);
    scene_teach(&s, 5);
    digest_text undisturbed = scene_save(&s, late.text);
    assert_int_equal(
        figure_in(scene_load(&s, early.text, CATCH_UP_ALWAYS, &err), "examples_caught_up"),
        5 * SCENE_BATCH);
    assert_string_equal(scene_save(&s, late.text).text, undisturbed.text);
    scene_close(&s);
}

TEST(a_rollback_brings_back_the_previous_version_and_pauses_it) {
    scene s;
    path_buffer saved = scratch_path(state, "saved");
    scene_open(&s, scratch_path(state, "state").text);
    assert_fails_with(rollout_roll_back(&s.control, &err), "no previous version");
    scene_save(&s, saved.text);
    scene_teach(&s, 4);
    scene_scores trained = scene_score(&s);
    assert_int_equal(figure_in(scene_load(&s, saved.text, CATCH_UP_NEVER, &err), "step"), 0);

    assert_int_equal(figure_in(rollout_roll_back(&s.control, &err), "step"), 4);
    scene_scores back = scene_score(&s);
    assert_same_scores(back, trained);
    assert_int_equal(learning_report(s.served.current->learning).state, LEARNING_PAUSED);
    scene_send(&s, 1);
    json_decref(pausing_resume(&s.served, &err));
    scene_teach(&s, 0);
    assert_int_equal(scene_learned(&s).step, 5);
    scene_close(&s);
}

TEST(only_the_serving_and_the_previous_store_are_kept) {
    scene s;
    path_buffer saved = scratch_path(state, "saved");
    scene_open(&s, scratch_path(state, "state").text);
    scene_save(&s, saved.text);
    for (int i = 0; i < 2; i++)
        figure_in(scene_load(&s, saved.text, CATCH_UP_NEVER, &err), "step");
    assert_true(!has_store(&s, 1) && has_store(&s, 2) && has_store(&s, 3));
    scene_close(&s);
}

TEST(a_load_that_fails_changes_nothing_and_leaves_no_store) {
    scene s;
    path_buffer saved = scratch_path(state, "saved");
    scene_open(&s, scratch_path(state, "state").text);
    scene_teach(&s, 2);
    scene_save(&s, saved.text);
    assert_int_equal(truncate(scratch_path(state, "saved/dense.safetensors").text, 64), 0);
    version *before = s.served.current;
    assert_fails_with(scene_load(&s, saved.text, CATCH_UP_ALWAYS, &err), "dense.safetensors");
    assert_ptr_equal(s.served.current, before);
    assert_true(s.served.state.record.serial == 1 && !has_store(&s, 2));
    scene_teach(&s, 1);
    assert_int_equal(scene_learned(&s).step, 3);
    scene_close(&s);
}

TEST(a_restart_learns_again_what_was_not_committed) {
    scene s;
    path_buffer folder = scratch_path(state, "state");
    scene_open(&s, folder.text);
    scene_teach(&s, 6);
    scene_scores before = scene_score(&s);
    scene_close(&s);
    scene_open(&s, folder.text);
    assert_int_equal(s.served.current->model->opened_at.step, 0);
    scene_teach(&s, 0);
    scene_scores after = scene_score(&s);
    assert_same_scores(after, before);
    scene_close(&s);
}

typedef struct {
    served_model *served;
    version *next;
    atomic_bool is_released;
    bool waited_for_release;
} swapper;

static void *swap_in(void *context) {
    swapper *own = context;
    serving_swap(own->served, own->next);
    own->waited_for_release = atomic_load(&own->is_released);
    return NULL;
}

TEST(a_swap_gives_new_users_the_new_version_and_waits_for_the_old_ones) {
    served_model served;
    version *old = calloc(1, sizeof *old), *next = calloc(1, sizeof *next);
    served_model_init(&served, NULL, NULL);
    serving_swap(&served, old);
    version *held = serving_acquire(&served);
    swapper own = {&served, .next = next};
    thread swapping;
    assert_ok(thread_start(&swapping, "swap", swap_in, &own, &err));
    for (version *seen = old; seen != next;) {
        seen = serving_acquire(&served);
        serving_release(&served, seen);
    }
    clock_sleep(0.02); /* a swap that did not wait would end now */
    atomic_store(&own.is_released, true);
    serving_release(&served, held);
    thread_join(&swapping);
    assert_true(own.waited_for_release);
    assert_ptr_equal(serving_swap(&served, NULL), next);
    served_model_free(&served);
    free(old);
    free(next);
}

typedef struct {
    atomic_bool refuses;
    atomic_uint published;
} snapshot_partner;

static bool complete(void *context, const char *path, error *failure) {
    return (path_exists(path) && !atomic_load(&((snapshot_partner *)context)->refuses)) ||
           fail(failure, ERROR_PRECONDITION, "the partner refuses");
}

static void note_published(void *context) {
    atomic_fetch_add(&((snapshot_partner *)context)->published, 1);
}

TEST(a_snapshot_that_its_fleet_refuses_never_appears) {
    scene s;
    scene_open(&s, scratch_path(state, "state").text);
    scene_teach(&s, 2);
    snapshot_partner partner = {.refuses = true};
    rollout_settings settings = {.snapshot_every = 10, .snapshots_kept = 1};
    snapshots *all = snapshots_create(
        &s.control, &settings, (snapshot_hooks){NULL, complete, note_published, &partner}, &err);
    assert_ok(all && snapshots_start(all, &err));
    while (!problem_describe(snapshots_problem(all), &err))
        clock_sleep(0.001);
    assert_non_null(strstr(err.message, "the partner refuses"));
    assert_true(snapshots_report(all).taken == 0 && atomic_load(&partner.published) == 0);

    atomic_store(&partner.refuses, false);
    while (snapshots_report(all).taken == 0)
        clock_sleep(0.001);
    snapshots_stop(all);
    snapshots_status status = snapshots_report(all);
    assert_true(status.newest.step == 2 && path_exists(status.path.text));
    assert_int_equal(atomic_load(&partner.published), 1);
    snapshots_destroy(all);
    scene_close(&s);
}

static void spoil_first_row(row_store *store) {
    store_view *view = store_view_open(store, &err);
    const char *path = database_path(row_store_database(store));
    arena memory = {0};
    span whole;
    assert_ok(view && file_read_whole(path, 1 << 24, &memory, &whole, &err));
    const segment *first = view->runs[0].segments.items;
    const char *found = memmem(whole.data, whole.size, first->data, first->size);
    assert_non_null(found);
    const char *row = found + first->blocks_at + block_row_offset(&store->form, 0);
    char changed = (char)(row[sizeof(stored_row)] ^ 1);
    int file = open(path, O_WRONLY | O_CLOEXEC);
    assert_ok(
        file_write_at(file, &changed, 1, (size_t)(row - whole.data) + sizeof(stored_row), &err));
    close(file);
    arena_free(&memory);
    store_view_release(view);
}

typedef struct {
    prediction prediction;
    unsigned scored, refused;
} lone_request;

static void count_reply(prediction *p, const prediction_result *result, const error *failure) {
    ((lone_request *)p)->scored += result != NULL;
    ((lone_request *)p)->refused += failure && failure->code == CODE_DAMAGED;
}

TEST(a_damaged_row_fails_only_the_request_that_needs_it) {
    scene s;
    path_buffer folder = scratch_path(state, "state");
    scene_open(&s, folder.text);
    scene_teach(&s, 1);
    assert_ok(learning_commit(s.served.current->learning, &err));
    scene_close(&s);
    scene_open(&s, folder.text);
    version *v = s.served.current;
    spoil_first_row(v->model->store);
    unsigned refused = 0;
    for (int64_t id = 0; id < SCENE_ITEMS; id++) {
        column item = {span_of("item"), VALUES_IDS, .ids = &id, .count = 1};
        lone_request r = {{{1, &item, .feature_count = 1}, count_reply, INFINITY}, .scored = 0};
        prediction_run(&s.served, DESK_FIRST_WORKER, &r.prediction);
        assert_int_equal(r.scored + r.refused, 1);
        refused += r.refused;
    }
    assert_int_equal(refused, 1);
    scene_close(&s);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_load_serves_the_checkpoint_and_outlasts_a_restart),
        scratch_test(a_load_that_catches_up_reaches_the_bits_of_the_version_that_it_replaces),
        scratch_test(a_rollback_brings_back_the_previous_version_and_pauses_it),
        scratch_test(only_the_serving_and_the_previous_store_are_kept),
        scratch_test(a_load_that_fails_changes_nothing_and_leaves_no_store),
        scratch_test(a_restart_learns_again_what_was_not_committed),
        scratch_test(a_swap_gives_new_users_the_new_version_and_waits_for_the_old_ones),
        scratch_test(a_snapshot_that_its_fleet_refuses_never_appears),
        scratch_test(a_damaged_row_fails_only_the_request_that_needs_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
