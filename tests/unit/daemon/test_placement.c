/* The judgement of a device, with the back end under test in the place of the card. */
#include "cache/cache_index.h"
#include "model/placement/agreement.h"
#include "model/placement/cache_size.h"
#include "model/placement/placement.h"
#include "model/placement/trial.h"
#include "model/store/stored_model.h"
#include "tests/unit/kernels/backends.h"
#include "tests/unit/model/fixture.h"

#define GIB ((size_t)1 << 30)

#define FEATURES                                                                                   \
    "features: [{name: hour, type: number, context: true}, {name: price, type: number},"           \
    " {name: user, type: id, context: true}, {name: item, type: id},"                              \
    " {name: terms, type: ids, pooling: mean, weights: shares}]\n"

static const char *const configs[] = {
    FEATURES "model: {type: deepfm, dim: 6, hidden: [24, 8]}",
    FEATURES "model: {type: wide_deep, hidden: []}",
    FEATURES "model: {type: dlrm, dim: 4, hidden: [8], bottom: [8]}",
    FEATURES "model: {type: dcn_v2, dim: 4, hidden: [8], batch_norm: true}",
    "features: [{name: item, type: id}, {name: shop, type: id},"
    " {name: items, type: sequence, target: item, attention: past, context: true},"
    " {name: shops, type: sequence, target: shop, attention: past, context: true}]\n"
    "model: {type: din, dim: 4, hidden: [8], attention: [4]}",
    "features: [{name: x, type: number, transform: log}]\nmodel: {type: wide_deep, hidden: [4]}",
};

static error err;

static const backend *cpu(void) {
    return cpu_backend(INSTRUCTIONS_AUTO, &err);
}

static specimen untrained_specimen(const char *config) {
    model_settings *settings = new_settings(config);
    row_store *store = stored_model_create_untrained(NULL, settings, &err);
    specimen s;
    assert_ok(store && specimen_take(&s, store, &err));
    row_store_close(store);
    model_settings_free(settings);
    return s;
}

TEST(a_sound_device_agrees_on_each_architecture_at_a_click_rate_of_one_in_a_thousand) {
    for (size_t i = 0; i < COUNT_OF(configs); i++) {
        specimen s = untrained_specimen(configs[i]);
        s.dense[s.network->intercept->offset] = -6.9f;
        assert_ok(agreement_check(&s, backend_under_test(), cpu(), PRECISION_FP32, &err));
        assert_ok(agreement_check(&s, backend_under_test(), cpu(), PRECISION_BF16, &err));
        specimen_free(&s);
    }
}

/* The CPU's kernels find their instruction set through the stream's back end. */
static stream *stream_of_cpu(const backend *self, unsigned threads, error *failure) {
    (void)self;
    return cpu()->stream_create(cpu(), threads, failure);
}

static void weak_gemm(stream *s, const gemm_args *args) {
    cpu()->gemm(s, args);
    for (size_t r = 0; args->activation != ACTIVATION_NONE && r < args->a.rows; r++)
        for (size_t c = 0; c < args->b.columns; c++)
            args->out[r * args->out_stride + c] *= 0.8f;
}

static void forgetful_gather_sum(stream *s, const gather_sum_args *args) {
    gather_sum_args unweighted = *args;
    unweighted.weights = NULL;
    cpu()->gather_sum(s, &unweighted);
}

/* As a cache whose slots hold nothing. Only the copy of hits has a list of sources. */
static void copy_no_hits(stream *s, const copy_rows_args *args) {
    cpu()->copy_rows(s, args);
    for (size_t r = 0; args->from && !args->to && r < args->count; r++)
        memset(args->out + r * args->out_stride, 0, args->width * sizeof(float));
}

TEST(an_untrained_model_with_rare_clicks_shows_up_a_wrong_device) {
    specimen s = untrained_specimen(configs[0]);
    s.dense[s.network->intercept->offset] = -6.9f;
    backend sound = *cpu();
    sound.stream_create = stream_of_cpu;
    assert_ok(agreement_check(&s, &sound, cpu(), PRECISION_BF16, &err));
    backend wrong[] = {sound, sound, sound};
    wrong[0].gemm = weak_gemm;
    wrong[1].gather_sum = forgetful_gather_sum;
    wrong[2].copy_rows = copy_no_hits;
    const char *const places[] = {"not cached yet: it does not score",
                                  "not cached yet: it does not score",
                                  "are cached: it does not score"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        assert_fails_with(agreement_check(&s, &wrong[i], cpu(), PRECISION_FP32, &err), places[i]);
        assert_fails_with(agreement_check(&s, &wrong[i], cpu(), PRECISION_BF16, &err), places[i]);
    }
    specimen_free(&s);
}

TEST(scores_are_compared_by_their_logits) {
    assert_true(scores_agree(0.001005f, 0.001f, 0.01));
    assert_false(scores_agree(0.00102f, 0.001f, 0.01));
    assert_false(scores_agree(0.00098f, 0.001f, 0.01));
    assert_true(scores_agree(nextafterf(1, 0), 1, 1e-4) && scores_agree(1, nextafterf(1, 0), 1e-4));
    assert_false(scores_agree(0.999f, 1, 1e-4) || scores_agree(1e-9f, 0, 1e-4));
    assert_false(scores_agree(NAN, 0.5f, 1) || scores_agree(0.5f, NAN, 1));
    assert_true(scores_agree(NAN, NAN, 0) && scores_agree(NAN, 1, 0));
    assert_false(scores_agree(1, NAN, 0));
}

TEST(a_specimen_has_the_models_own_rows_even_with_the_last_id_among_them) {
    model *m = new_model(IDS_MODEL(""), NULL, ROOMY);
    trainer *t = new_trainer(m);
    learn_ids(t, m, 5, 3, 0);
    learn_ids(t, m, UINT64_MAX, 1, 0);
    float row[16];
    commit_and_read_row(t, m, (row_key){6, 0}, row);
    specimen s;
    assert_ok(specimen_take(&s, m->store, &err));
    assert_int_equal(s.ids[1], 6);
    assert_memory_equal(s.rows + s.shape.floats, row, s.shape.floats * sizeof(float));
    for (uint32_t i = 1; i < s.rows_per_table; i++)
        assert_true(s.ids[i - 1] < s.ids[i]);
    specimen_free(&s);
    trainer_destroy(t);
    model_close(m);
}

TEST(the_card_must_be_faster_than_all_cores_together) {
    assert_int_equal(trial_verdict_of("a card", 4e6, 3e5, 8).winner, DEVICE_CUDA);
    assert_int_equal(trial_verdict_of("a card", 4e6, 3e5, 16).winner, DEVICE_CPU);
    assert_int_equal(trial_verdict_of("a card", 4e6, 5e5, 8).winner, DEVICE_CPU);
}

TEST(caches_take_most_of_a_card_and_leave_room_for_a_load) {
    enum { ROW_BYTES = 136, LANE_BYTES = 130 << 20 };
    specimen s = untrained_specimen(configs[0]);
    for (size_t card = 8 * GIB; card <= 128 * GIB; card *= 2) {
        model_room room = {card, card, 1024 * GIB, lanes_within(card)};
        size_t cache = cache_size_within(room, s.network, ROW_BYTES);
        size_t caches = 2 * (cache + cache / CACHE_TO_FROZEN_CACHE);
        assert_in_range(caches, card / 3, card - (size_t)2 * (room.lanes + 4) * LANE_BYTES);
        room.lanes = 0;
        assert_in_range(cache_size_within(room, s.network, ROW_BYTES), card / 4 * 3, card / 10 * 9);
    }
    size_t of_small_card =
        cache_size_within((model_room){GIB, GIB, 64 * GIB, 8}, s.network, ROW_BYTES);
    assert_in_range(of_small_card, GIB / 32, GIB / 8);
    size_t slots =
        cache_size_within((model_room){80 * GIB, 80 * GIB, 4 * GIB, 0}, s.network, ROW_BYTES) /
        (ROW_BYTES + cache_index_slot_bytes());
    assert_in_range(slots * cache_index_slot_bytes(), GIB - 1024, GIB);
    specimen_free(&s);
}

TEST(a_load_beside_another_program_takes_what_is_free) {
    specimen s = untrained_specimen(configs[0]);
    model_room room = {80 * GIB, 8 * GIB, 1024 * GIB, 16};
    assert_in_range(cache_size_within(room, s.network, 136), GIB, 3 * GIB);
    specimen_free(&s);
}

TEST(a_large_card_has_a_lane_for_each_worker_of_a_usual_host) {
    runtime_settings runtime = {.threads = 16};
    const backend card = {.shares_host_memory = false};
    assert_int_equal(placement_lanes(&(placement){&runtime, .free_card_bytes = 79 * GIB}, &card),
                     32);
    assert_int_equal(placement_lanes(&(placement){&runtime, .free_card_bytes = 15 * GIB}, &card),
                     8);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            a_sound_device_agrees_on_each_architecture_at_a_click_rate_of_one_in_a_thousand),
        cmocka_unit_test(an_untrained_model_with_rare_clicks_shows_up_a_wrong_device),
        cmocka_unit_test(scores_are_compared_by_their_logits),
        cmocka_unit_test(a_specimen_has_the_models_own_rows_even_with_the_last_id_among_them),
        cmocka_unit_test(the_card_must_be_faster_than_all_cores_together),
        cmocka_unit_test(caches_take_most_of_a_card_and_leave_room_for_a_load),
        cmocka_unit_test(a_load_beside_another_program_takes_what_is_free),
        cmocka_unit_test(a_large_card_has_a_lane_for_each_worker_of_a_usual_host),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
