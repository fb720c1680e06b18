/* Random sequences of all that can happen to rows, against an array of their versions. */
#include "tests/unit/cache/fixture.h"

#include <inttypes.h>

enum { KEYS = 211, LARGEST_BATCH = 40, READERS = 3, MOVES = 3000 };

typedef enum { PHASE_IDLE, PHASE_SEALED, PHASE_WRITTEN } commit_phase;

typedef struct {
    uint64_t seed, draws;
    rows rows;
    client readers[READERS], updater;
    commit_phase phase;
    uint32_t updates;
    uint32_t versions[KEYS]; /* the reference */
} game;

typedef struct {
    uint32_t count, numbers[LARGEST_BATCH];
    row_key keys[LARGEST_BATCH];
} selection;

static uint32_t draw(game *g, uint32_t below) {
    return (uint32_t)(hash_at(g->seed, g->draws++) % below);
}

/* Tables share ids, and the ids straddle 0. */
static row_key key_numbered(uint32_t number) {
    return (row_key){(uint64_t)(number / TABLES) - 5, number % TABLES};
}

/* KEYS is prime, so any stride gives distinct keys. Half of the draws crowd on a few of them. */
static selection select_keys(game *g) {
    bool popular = draw(g, 2);
    selection s = {.count = draw(g, popular ? 6 : LARGEST_BATCH + 1)};
    uint32_t first = draw(g, popular ? 8 : KEYS), stride = popular ? 1 : 1 + draw(g, KEYS - 1);
    for (uint32_t i = 0; i < s.count; i++) {
        s.numbers[i] = (first + i * stride) % KEYS;
        s.keys[i] = key_numbered(s.numbers[i]);
    }
    return s;
}

static void fetch(game *g, client *c) {
    selection s = select_keys(g);
    client_fetch(c, s.keys, s.count);
    for (uint32_t i = 0; i < s.count; i++)
        if (c->versions[i] != g->versions[s.numbers[i]])
            fail_msg("seed %" PRIu64 ": key %u has version %u, not %u", g->seed, s.numbers[i],
                     c->versions[i], g->versions[s.numbers[i]]);
}

static void update(game *g) {
    selection s = select_keys(g);
    client_update(&g->updater, s.keys, s.count, ++g->updates);
    for (uint32_t i = 0; i < s.count; i++)
        g->versions[s.numbers[i]] = g->updates;
}

/* Removes the selection's last keys, and leaves out some of the others that have no row. */
static void update_and_remove(game *g) {
    selection s = select_keys(g);
    uint32_t kept = draw(g, s.count + 1), version = ++g->updates;
    bool left_out[LARGEST_BATCH];
    for (uint32_t i = 0; i < s.count; i++) {
        left_out[i] = g->versions[s.numbers[i]] == 0 && draw(g, 2);
        g->versions[s.numbers[i]] = i < kept && !left_out[i] ? version : 0;
    }
    client_change(&g->updater,
                  (row_update){s.keys, kept, .left_out = left_out, .removed = s.keys + kept,
                               .removed_count = s.count - kept},
                  version);
}

/* As a training step does, while readers go on filling the cache. */
static void fetch_and_update(game *g) {
    selection s = select_keys(g);
    client_fetch(&g->updater, s.keys, s.count);
    for (uint32_t i = draw(g, READERS + 1); i < READERS; i++) {
        fetch(g, &g->readers[i]);
        row_cursor_offer(g->readers[i].cursor, true);
    }
    client_change(&g->updater, (row_update){s.keys, s.count, .as_fetched = true}, ++g->updates);
    for (uint32_t i = 0; i < s.count; i++)
        g->versions[s.numbers[i]] = g->updates;
}

static void remove_one(game *g) {
    error err;
    bool found;
    uint32_t number = draw(g, draw(g, 2) ? 12 : KEYS);
    assert_ok(row_tiers_remove(g->rows.tiers, key_numbered(number), &found, &err));
    assert_int_equal(found, g->versions[number] > 0);
    g->versions[number] = 0;
}

/* The key with a row that comes first from `from` on, as its number; or KEYS. */
static uint32_t first_row_from(const game *g, row_key from) {
    uint32_t first = KEYS;
    for (uint32_t number = 0; number < KEYS; number++)
        if (g->versions[number] > 0 && !row_key_less(key_numbered(number), from) &&
            (first == KEYS || row_key_less(key_numbered(number), key_numbered(first))))
            first = number;
    return first;
}

static void list(game *g) {
    error err;
    listed_row listed[KEYS];
    row_key from = draw(g, 4) ? key_numbered(draw(g, KEYS)) : (row_key){0};
    size_t most = draw(g, KEYS + 1), count;
    assert_ok(row_tiers_list(g->rows.tiers, from, listed, most, &count, &err));
    for (size_t i = 0; i < count; i++) {
        uint32_t number = first_row_from(g, from);
        assert_true(number < KEYS && row_key_equal(listed[i].key, key_numbered(number)));
        assert_int_equal(listed[i].facts.count, g->versions[number]);
        from = row_key_next(listed[i].key);
    }
    assert_true(count == most || (count < most && first_row_from(g, from) == KEYS));
}

static void advance_commit(game *g) {
    if (g->phase == PHASE_IDLE)
        row_tiers_seal(g->rows.tiers);
    else if (g->phase == PHASE_SEALED)
        rows_write_sealed(&g->rows);
    else
        rows_end_commit(&g->rows);
    g->phase = g->phase == PHASE_WRITTEN ? PHASE_IDLE : g->phase + 1;
}

/* Offers are moves of their own, so anything may come between a fetch and its offer. */
static void move(game *g) {
    uint32_t kind = draw(g, 24);
    client *reader = &g->readers[draw(g, READERS)];
    if (kind < 7)
        fetch(g, reader);
    else if (kind < 14)
        row_cursor_offer(reader->cursor, draw(g, 2));
    else if (kind < 16)
        fetch_and_update(g);
    else if (kind < 18)
        update(g);
    else if (kind < 20)
        update_and_remove(g);
    else if (kind < 21)
        remove_one(g);
    else if (kind < 22)
        list(g);
    else
        advance_commit(g);
}

static void check_after_restart(game *g) {
    while (g->phase != PHASE_IDLE)
        advance_commit(g);
    rows_commit(&g->rows);
    rows_restart(&g->rows, ONE_BUCKET);
    client c = client_open(&g->rows);
    for (uint32_t number = 0; number < KEYS; number++)
        assert_int_equal(client_read(&c, key_numbered(number)), g->versions[number]);
    client_close(&c);
}

static void play(uint64_t seed, size_t cache_bytes) {
    game g = {.seed = seed, .rows = rows_open(cache_bytes)};
    g.updater = client_open(&g.rows);
    for (int i = 0; i < READERS; i++)
        g.readers[i] = client_open(&g.rows);
    for (int i = 0; i < MOVES; i++)
        move(&g);
    client_close(&g.updater);
    for (int i = 0; i < READERS; i++)
        client_close(&g.readers[i]);
    check_after_restart(&g);
    rows_close(&g.rows);
}

TEST(rows_match_the_reference_with_a_cache_of_one_bucket) {
    play(1, ONE_BUCKET);
    play(2, ONE_BUCKET);
}

TEST(rows_match_the_reference_with_a_cache_smaller_than_a_batch) {
    play(3, 1100);
    play(4, 1500);
}

TEST(rows_match_the_reference_with_a_cache_for_some_of_them) {
    play(5, 3000);
    play(6, 8000);
}

TEST(rows_match_the_reference_with_a_cache_for_all_of_them) {
    play(7, ROOMY);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_match_the_reference_with_a_cache_of_one_bucket),
        cmocka_unit_test(rows_match_the_reference_with_a_cache_smaller_than_a_batch),
        cmocka_unit_test(rows_match_the_reference_with_a_cache_for_some_of_them),
        cmocka_unit_test(rows_match_the_reference_with_a_cache_for_all_of_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
