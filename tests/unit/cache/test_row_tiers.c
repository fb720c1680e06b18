/* Rows on their way through the cache, the buffers and the store. */
#include "tests/unit/cache/fixture.h"
#include "tests/unit/scratch.h"

static const row_key KEY = {12, 1};

typedef struct {
    rows rows;
    client reader, updater;
} scene;

static scene scene_open(size_t cache_bytes) {
    scene s = {.rows = rows_open(cache_bytes)};
    s.reader = client_open(&s.rows);
    s.updater = client_open(&s.rows);
    return s;
}

static void scene_close(scene *s) {
    client_close(&s->reader);
    client_close(&s->updater);
    rows_close(&s->rows);
}

static void restart(scene *s, size_t cache_bytes) {
    client_close(&s->reader);
    client_close(&s->updater);
    rows_restart(&s->rows, cache_bytes);
    s->reader = client_open(&s->rows);
    s->updater = client_open(&s->rows);
}

static void commit_and_restart(scene *s, size_t cache_bytes) {
    rows_commit(&s->rows);
    restart(s, cache_bytes);
}

static void assert_read(scene *s, row_key key, uint32_t version, row_tier tier) {
    uint64_t before = rows_lookups(&s->rows, tier);
    assert_int_equal(client_read(&s->reader, key), version);
    assert_int_equal(rows_lookups(&s->rows, tier), before + 1);
}

/* Makes other ids so popular that they take over a cache of one bucket. */
static void evict_everything(scene *s) {
    row_key others[16];
    keys_in_range(others, 1000, COUNT_OF(others));
    for (int round = 0; round < 64; round++) {
        client_fetch(&s->updater, others, COUNT_OF(others));
        row_cursor_offer(s->updater.cursor, true);
    }
}

TEST(a_changed_row_keeps_its_slot_until_its_commit_has_ended) {
    scene s = scene_open(ONE_BUCKET);
    client_update(&s.updater, &KEY, 1, 1);
    evict_everything(&s);
    assert_read(&s, KEY, 1, TIER_CACHE);
    row_tiers_seal(s.rows.tiers);
    rows_write_sealed(&s.rows);
    evict_everything(&s);
    assert_read(&s, KEY, 1, TIER_CACHE);
    rows_end_commit(&s.rows);
    evict_everything(&s);
    assert_read(&s, KEY, 1, TIER_STORE);
    scene_close(&s);
}

TEST(a_row_that_gets_no_slot_is_answered_by_the_buffers) {
    scene s = scene_open(ONE_BUCKET);
    row_key others[8];
    keys_in_range(others, 1000, COUNT_OF(others));
    client_update(&s.updater, others, COUNT_OF(others), 1);
    client_update(&s.updater, &KEY, 1, 2);
    assert_read(&s, KEY, 2, TIER_BUFFER);
    row_tiers_seal(s.rows.tiers);
    assert_read(&s, KEY, 2, TIER_BUFFER);
    rows_write_sealed(&s.rows);
    rows_end_commit(&s.rows);
    assert_read(&s, KEY, 2, TIER_STORE);
    scene_close(&s);
}

TEST(a_commit_stores_the_row_that_was_sealed_though_it_has_changed_since) {
    scene s = scene_open(ROOMY);
    client_update(&s.updater, &KEY, 1, 1);
    row_tiers_seal(s.rows.tiers);
    client_update(&s.updater, &KEY, 1, 2);
    rows_write_sealed(&s.rows);
    rows_end_commit(&s.rows);
    assert_read(&s, KEY, 2, TIER_CACHE);
    restart(&s, ROOMY);
    assert_read(&s, KEY, 1, TIER_STORE);
    scene_close(&s);
}

TEST(an_offered_row_is_then_answered_by_the_cache) {
    scene s = scene_open(ROOMY);
    client_update(&s.updater, &KEY, 1, 1);
    commit_and_restart(&s, ROOMY);
    assert_read(&s, KEY, 1, TIER_STORE);
    assert_read(&s, KEY, 1, TIER_CACHE);
    scene_close(&s);
}

/* The key is at `version` when it is fetched, and one later when it is offered. */
static void check_overtaken_offer(uint32_t version, bool commit) {
    scene s = scene_open(ROOMY);
    client_update(&s.updater, &KEY, version > 0, version);
    commit_and_restart(&s, ROOMY);
    client_fetch(&s.reader, &KEY, 1);
    assert_int_equal(s.reader.versions[0], version);
    client_update(&s.updater, &KEY, 1, version + 1);
    if (commit)
        rows_commit(&s.rows);
    row_cursor_offer(s.reader.cursor, true);
    assert_read(&s, KEY, version + 1, TIER_CACHE);
    scene_close(&s);
}

TEST(an_offer_that_an_update_overtook_is_dropped) {
    check_overtaken_offer(0, false);
    check_overtaken_offer(1, false);
}

TEST(an_offer_that_an_update_and_its_commit_overtook_is_dropped) {
    check_overtaken_offer(0, true);
    check_overtaken_offer(1, true);
}

TEST(an_absent_id_is_remembered_until_it_is_created) {
    scene s = scene_open(ROOMY);
    assert_read(&s, KEY, 0, TIER_STORE);
    assert_read(&s, KEY, 0, TIER_CACHE);
    assert_int_equal(row_tiers_statistics(s.rows.tiers).buffered, 0);
    client_update(&s.updater, &KEY, 1, 1);
    assert_read(&s, KEY, 1, TIER_CACHE);
    assert_int_equal(row_tiers_statistics(s.rows.tiers).cached, 1);
    scene_close(&s);
}

TEST(every_id_is_a_row_of_its_own_in_each_table) {
    const int64_t ids[] = {0, -1, -2, (int64_t)1 << 32, INT64_MIN, INT64_MAX};
    row_key keys[2 * COUNT_OF(ids)];
    scene s = scene_open(ROOMY);
    for (uint32_t i = 0; i < COUNT_OF(keys); i++) {
        keys[i] = (row_key){(uint64_t)ids[i / 2], i % 2};
        assert_read(&s, keys[i], 0, TIER_STORE);
        client_update(&s.updater, &keys[i], 1, i + 1);
    }
    for (uint32_t i = 0; i < COUNT_OF(keys); i++)
        assert_read(&s, keys[i], i + 1, TIER_CACHE);
    commit_and_restart(&s, ONE_BUCKET);
    for (uint32_t i = 0; i < COUNT_OF(keys); i++)
        assert_read(&s, keys[i], i + 1, TIER_STORE);
    scene_close(&s);
}

TEST(an_update_larger_than_the_buffer_is_kept_whole_and_calls_for_a_commit) {
    row_key keys[MOST_KEYS];
    keys_in_range(keys, 0, MOST_KEYS);
    scene s = scene_open(4096);
    client_update(&s.updater, &KEY, 1, 1);
    assert_false(row_tiers_needs_commit(s.rows.tiers));
    client_update(&s.updater, keys, MOST_KEYS, 2);
    assert_true(row_tiers_needs_commit(s.rows.tiers));
    assert_int_equal(row_tiers_statistics(s.rows.tiers).buffered, MOST_KEYS + 1);
    for (int committed = 0; committed < 2; committed++) {
        client_fetch(&s.reader, keys, MOST_KEYS);
        for (uint32_t i = 0; i < MOST_KEYS; i++)
            assert_int_equal(s.reader.versions[i], 2);
        assert_int_equal(client_read(&s.reader, KEY), 1);
        rows_commit(&s.rows);
    }
    assert_false(row_tiers_needs_commit(s.rows.tiers));
    scene_close(&s);
}

TEST(removals_that_listings_keep_passing_call_for_a_commit) {
    error err;
    row_key keys[MOST_KEYS];
    listed_row listed;
    size_t count, listings = 0;
    keys_in_range(keys, 0, MOST_KEYS);
    scene s = scene_open(ROOMY);
    client_change(&s.updater, (row_update){.removed = keys, .removed_count = MOST_KEYS}, 1);
    for (; listings < 2000 && !row_tiers_needs_commit(s.rows.tiers); listings++)
        assert_ok(row_tiers_list(s.rows.tiers, keys[0], &listed, 1, &count, &err));
    assert_in_range(listings, 100, 1999);
    rows_commit(&s.rows);
    assert_false(row_tiers_needs_commit(s.rows.tiers));
    scene_close(&s);
}

static bool write_to_a_broken_disk(const rows *r) {
    error err;
    transaction t;
    disk_refuse_writes(true);
    bool ok = transaction_finish(&t, row_tiers_write_sealed(r->tiers, &t, &err), &err);
    disk_refuse_writes(false);
    return ok;
}

TEST(a_failed_commit_loses_nothing_and_can_be_retried) {
    const row_key keys[] = {KEY, {13, 2}};
    scene s = scene_open(ONE_BUCKET);
    client_update(&s.updater, keys, 2, 1);
    row_tiers_seal(s.rows.tiers);
    assert_false(write_to_a_broken_disk(&s.rows));
    client_update(&s.updater, keys, 1, 2);
    evict_everything(&s);
    assert_read(&s, keys[0], 2, TIER_CACHE);
    assert_read(&s, keys[1], 1, TIER_CACHE);
    rows_write_sealed(&s.rows);
    rows_end_commit(&s.rows);
    commit_and_restart(&s, ROOMY);
    assert_read(&s, keys[0], 2, TIER_STORE);
    assert_read(&s, keys[1], 1, TIER_STORE);
    scene_close(&s);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_changed_row_keeps_its_slot_until_its_commit_has_ended),
        cmocka_unit_test(a_row_that_gets_no_slot_is_answered_by_the_buffers),
        cmocka_unit_test(a_commit_stores_the_row_that_was_sealed_though_it_has_changed_since),
        cmocka_unit_test(an_offered_row_is_then_answered_by_the_cache),
        cmocka_unit_test(an_offer_that_an_update_overtook_is_dropped),
        cmocka_unit_test(an_offer_that_an_update_and_its_commit_overtook_is_dropped),
        cmocka_unit_test(an_absent_id_is_remembered_until_it_is_created),
        cmocka_unit_test(every_id_is_a_row_of_its_own_in_each_table),
        cmocka_unit_test(an_update_larger_than_the_buffer_is_kept_whole_and_calls_for_a_commit),
        cmocka_unit_test(removals_that_listings_keep_passing_call_for_a_commit),
        cmocka_unit_test(a_failed_commit_loses_nothing_and_can_be_retried),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
