/* From its bytes to its scores, a request allocates nothing once the buffers have their sizes. The
 * linker sends our code's allocations here. */
#include "model/features/encoder.h"
#include "model/features/wire_columns.h"
#include "protos/message.h"
#include "tests/unit/model/fixture.h"

enum { BATCH = 40, LARGEST_REQUEST = 1024 };

static size_t allocations;

/* NOLINTBEGIN(*-reserved-*,bugprone-macro-parentheses)
 */
#define COUNTED(name, parameters, arguments)                                                       \
    void *__real_##name parameters;                                                                \
    void *__wrap_##name parameters;                                                                \
    void *__wrap_##name parameters {                                                               \
        allocations++;                                                                             \
        return __real_##name arguments;                                                            \
    }

COUNTED(malloc, (size_t size), (size))
COUNTED(calloc, (size_t count, size_t size), (count, size))
COUNTED(realloc, (void *old, size_t size), (old, size))
COUNTED(reallocarray, (void *old, size_t count, size_t size), (old, count, size))
COUNTED(aligned_alloc, (size_t alignment, size_t size), (alignment, size))
/* NOLINTEND(*-reserved-*,bugprone-macro-parentheses) */

typedef struct {
    encoder *encoder;
    scorer *scorer;
    batch examples;
    arena memory;
} lane;

static span pack_request(uint64_t first_id, uint8_t bytes[LARGEST_REQUEST]) {
    int64_t ids[BATCH];
    for (size_t i = 0; i < BATCH; i++)
        ids[i] = (int64_t)(first_id + i);
    Clickd__V1__Column user = CLICKD__V1__COLUMN__INIT, item = user;
    Clickd__V1__Column *context = &user, *candidates = &item;
    user.name = "user";
    item.name = "item";
    user.ids = item.ids = ids;
    user.n_ids = 1;
    item.n_ids = BATCH;
    Clickd__V1__PredictRequest request = CLICKD__V1__PREDICT_REQUEST__INIT;
    request.rows = BATCH;
    request.n_context = request.n_candidates = 1;
    request.context = &context;
    request.candidates = &candidates;
    return (span){(const char *)bytes, protobuf_c_message_pack(&request.base, bytes)};
}

static void answer(lane *own, uint64_t first_id) {
    error err;
    columns input;
    uint8_t bytes[LARGEST_REQUEST];
    arena_reset(&own->memory);
    const void *request = message_unpack(&clickd__v1__predict_request__descriptor,
                                         pack_request(first_id, bytes), &own->memory, &err);
    assert_ok(request && columns_from_request(request, &own->memory, &input, &err) &&
              encoder_take_request(own->encoder, &input, &own->examples, &err));
    score(own->scorer, &own->examples);
    assert_int_equal(scorer_absent_ids(own->scorer).unknown, BATCH + 1);
}

TEST(neither_hits_nor_misses_allocate) {
    static const precision_kind kinds[] = {PRECISION_FP32, PRECISION_BF16, PRECISION_INT8};
    error err;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        model *m = new_model_in(kinds[i], "features: [{name: user, type: id, context: true},\n"
                                          "           {name: item, type: id}]\n"
                                          "model: {dim: 32, hidden: [32]}");
        lane own = {encoder_create(m->settings, (feature_observer){0}, &err), new_scorer(m),
                    .examples = batch_empty(m->settings)};
        allocations = 0;
        answer(&own, 0);
        assert_true(allocations > 0);
        allocations = 0;
        for (uint64_t first_id = 0; first_id < 1000; first_id += BATCH / 2)
            answer(&own, first_id);
        assert_int_equal(allocations, 0);
        arena_free(&own.memory);
        batch_free(&own.examples);
        scorer_destroy(own.scorer);
        encoder_destroy(own.encoder);
        model_close(m);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(neither_hits_nor_misses_allocate)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
