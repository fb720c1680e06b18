/* The join's queue of ids, and its index. */
#include "base/memory.h"
#include "base/random.h"
#include "daemon/journal/join_queue.h"
#include "tests/unit/check.h"

static error err;

typedef uint64_t key_maker(uint64_t number);

static uint64_t spread_key(uint64_t number) {
    return hash_mix(number);
}

/* All want the eight slots around the index's end, so their chain wraps. */
static uint64_t crowded_key(uint64_t number) {
    return (number << 32) + hash_mix(number) % 8 - 4;
}

static void add(join_queue *s, key_maker *key, size_t count) {
    for (size_t i = 0; i < count; i++)
        assert_ok(join_queue_add(s, (join_entry){key(s->end), .clock = s->end}, &err));
}

static void assert_holds_just_its_own(const join_queue *s, key_maker *key, uint64_t margin) {
    for (uint64_t number = s->first - size_min(s->first, margin); number < s->end + margin;
         number++) {
        bool held = number >= s->first && number < s->end;
        assert_int_equal(join_queue_find(s, key(number)), held ? number : NOT_SEEN);
        if (held)
            assert_int_equal(join_queue_at(s, number)->clock, number);
    }
}

static void churn(key_maker *key, uint64_t first, size_t most_at_once) {
    join_queue s = {first, .end = first};
    assert_holds_just_its_own(&s, key, 1);
    for (uint64_t round = 0; round < 100; round++) {
        add(&s, key, hash_at(1, round) % most_at_once);
        uint64_t third = (s.end - s.first) / 3 + 1;
        join_queue_keep(&s, s.first + hash_at(2, round) % third, s.end - hash_at(3, round) % third);
        assert_holds_just_its_own(&s, key, third);
    }
    assert_true(s.first > first + s.capacity);
    join_queue_free(&s);
}

TEST(ids_are_found_until_they_are_dropped_at_either_end) {
    churn(spread_key, 0, 2000);
    churn(spread_key, (1ULL << 32) - 5000, 2000);
}

TEST(so_are_ids_that_collide) {
    churn(crowded_key, 0, 100);
}

TEST(the_table_shrinks_when_traffic_does) {
    join_queue s = {0};
    add(&s, spread_key, 1 << 16);
    assert_int_equal(s.capacity, 1 << 16);
    for (int change = 0; change < 10; change++)
        join_queue_keep(&s, s.end - 100, s.end);
    assert_int_equal(s.capacity, 1024);
    assert_holds_just_its_own(&s, spread_key, 100);
    join_queue_free(&s);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ids_are_found_until_they_are_dropped_at_either_end),
        cmocka_unit_test(so_are_ids_that_collide),
        cmocka_unit_test(the_table_shrinks_when_traffic_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
