#include "base/clock.h"
#include "daemon/serving/lanes.h"
#include "tests/unit/model/fixture.h"

#include <sched.h>

enum { LANES = 3, WORKERS = 8, TURNS = 500 };

static error err;

TEST(a_worker_with_a_lane_of_its_own_always_gets_that_one) {
    model *m = new_model(SMALL_MODEL, NULL, ROOMY);
    lanes *all = lanes_create(m, 2, 2, &err);
    assert_ok(all);
    lane *second = lanes_take(all, 1, INFINITY);
    lanes_give_back(all, second);
    assert_ptr_not_equal(lanes_take(all, 0, INFINITY), second);
    assert_ptr_equal(lanes_take(all, 1, INFINITY), second);
    lanes_destroy(all);
    model_close(m);
}

typedef struct {
    lanes *all;
    lane *known[LANES];
    atomic_uint holders[LANES], turns, clashes;
} crowd;

static void *take_turns(void *context) {
    crowd *c = context;
    for (int turn = 0; turn < TURNS; turn++) {
        lane *own = lanes_take(c->all, 0, INFINITY);
        for (size_t i = 0; i < LANES; i++) {
            if (own != c->known[i])
                continue;
            c->clashes += c->holders[i]++ != 0;
            sched_yield();
            c->holders[i]--;
            c->turns++;
        }
        lanes_give_back(c->all, own);
    }
    return NULL;
}

TEST(shared_lanes_have_one_holder_each_and_a_stuck_one_stops_no_other) {
    model *m = new_model(SMALL_MODEL, NULL, ROOMY);
    crowd c = {.all = lanes_create(m, LANES, WORKERS, &err)};
    assert_ok(c.all);
    for (unsigned i = 0; i < LANES; i++)
        c.known[i] = lanes_take(c.all, i, INFINITY);
    c.holders[0] = 1;
    thread workers[WORKERS] = {0};
    for (size_t i = 0; i < WORKERS; i++)
        assert_ok(thread_start(&workers[i], "worker", take_turns, &c, &err));
    for (size_t i = 1; i < LANES; i++)
        lanes_give_back(c.all, c.known[i]);
    for (size_t i = 0; i < WORKERS; i++)
        thread_join(&workers[i]);
    assert_int_equal(c.turns, WORKERS * TURNS);
    assert_int_equal(c.clashes, 0);
    lanes_destroy(c.all);
    model_close(m);
}

TEST(a_request_past_its_deadline_gets_no_shared_lane_and_loses_none) {
    model *m = new_model(SMALL_MODEL, NULL, ROOMY);
    lanes *all = lanes_create(m, 1, WORKERS, &err);
    assert_ok(all);
    assert_null(lanes_take(all, 0, clock_seconds()));
    assert_non_null(lanes_take(all, 1, INFINITY));
    assert_null(lanes_take(all, 2, clock_seconds() + 0.01));
    lanes_destroy(all);
    model_close(m);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_worker_with_a_lane_of_its_own_always_gets_that_one),
        cmocka_unit_test(shared_lanes_have_one_holder_each_and_a_stuck_one_stops_no_other),
        cmocka_unit_test(a_request_past_its_deadline_gets_no_shared_lane_and_loses_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
