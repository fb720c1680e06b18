/* Which keys the cache keeps. */
#include "base/memory.h"
#include "cache/cache_index.h"
#include "tests/unit/check.h"

enum { SLOTS = 4096, WORKING_SET = SLOTS / 4 };

static cache_index *new_index(size_t slots) {
    error err;
    cache_index *index = cache_index_create(slots, &err);
    assert_ok(index);
    return index;
}

static cache_entry find(cache_index *index, uint64_t id, bool as_use) {
    cache_entry entry;
    cache_index_find(index, &(row_key){id, 0}, 1, as_use, &entry);
    return entry;
}

/* Asks for each id, and admits those that miss. Returns how many hit. */
static size_t request(cache_index *index, uint64_t first, size_t count) {
    size_t hits = 0;
    for (uint64_t id = first; id < first + count; id++) {
        if (find(index, id, true).cached)
            hits++;
        else
            cache_index_offer(index, (row_key){id, 0}, false);
    }
    return hits;
}

TEST(frequent_rows_survive_a_scan_of_rare_ids) {
    cache_index *index = new_index(SLOTS);
    size_t before = 0;
    for (int round = 0; round < 20; round++)
        before = request(index, 0, WORKING_SET);
    request(index, 1000000, 20 * SLOTS);
    assert_in_range(before, WORKING_SET * 99 / 100, WORKING_SET);
    assert_in_range(request(index, 0, WORKING_SET), before * 99 / 100, WORKING_SET);
    cache_index_destroy(index);
}

TEST(a_changed_working_set_is_taken_in) {
    cache_index *index = new_index(SLOTS);
    for (int round = 0; round < 40; round++)
        request(index, 0, 2 * SLOTS);
    size_t hits = 0;
    for (int round = 0; round < 400; round++)
        hits = request(index, 1000000, WORKING_SET);
    assert_in_range(hits, WORKING_SET * 95 / 100, WORKING_SET);
    cache_index_destroy(index);
}

TEST(cached_keys_never_share_a_slot) {
    bool taken[SLOTS] = {0};
    cache_index *index = new_index(SLOTS);
    request(index, 0, 10 * SLOTS);
    size_t cached = 0;
    for (uint64_t id = 0; id < 10 * (uint64_t)SLOTS; id++) {
        cache_entry entry = find(index, id, false);
        if (!entry.cached)
            continue;
        assert_in_range(entry.slot, 0, SLOTS - 1);
        assert_false(taken[entry.slot]);
        row_facts facts;
        cache_index_set_facts(index, &entry.slot, 1, &(row_facts){(uint32_t)id, 0});
        cache_index_get_facts(index, &entry.slot, 1, &facts);
        assert_int_equal(facts.count, id);
        taken[entry.slot] = true;
        cached++;
    }
    assert_int_equal(cached, SLOTS);
    cache_index_destroy(index);
}

TEST(a_listing_names_each_key_with_a_row_once) {
    enum { IDS = 500 };
    unsigned times[IDS] = {0};
    cache_index *index = new_index(100000);
    for (uint64_t id = 0; id < IDS; id++)
        cache_index_offer(index, (row_key){id, id % 7}, id % 2);
    size_t position = 0, count;
    for (bool more = true; more;) {
        row_key keys[20];
        more = cache_index_list(index, &position, keys, COUNT_OF(keys), &count);
        for (size_t i = 0; i < count; i++)
            times[keys[i].id] += keys[i].table == keys[i].id % 7;
    }
    for (size_t id = 0; id < IDS; id++)
        assert_int_equal(times[id], id % 2 == 0);
    cache_index_destroy(index);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frequent_rows_survive_a_scan_of_rare_ids),
        cmocka_unit_test(a_changed_working_set_is_taken_in),
        cmocka_unit_test(cached_keys_never_share_a_slot),
        cmocka_unit_test(a_listing_names_each_key_with_a_row_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
