/* Readers on several threads, beside an updater and a committer. */
#include "base/threads/thread.h"
#include "tests/unit/cache/fixture.h"

#include <stdatomic.h>
#include <unistd.h>

/* Update number n changes the keys of group n % GROUPS, so the others reach the store. */
enum { READERS = 3, GROUPS = 6, KEYS = 60, UPDATES = 300, UPDATES_PER_COMMIT = 3 };

typedef struct {
    rows rows;
    row_key keys[KEYS];
    uint32_t update; /* touched only in locked actions */
    atomic_uint fetches;
    atomic_bool sealed, done;
} race;

typedef struct {
    race *race;
    thread thread;
    uint32_t update; /* that its last fetch ran under */
    unsigned wrong_rows;
} reader;

static void note_update(void *context) {
    reader *r = context;
    r->update = r->race->update;
}

static void count_update(void *context) {
    ((race *)context)->update++;
}

static uint32_t version_after(uint32_t update, uint32_t group) {
    while (update > 0 && update % GROUPS != group)
        update--;
    return update;
}

static void *read_rows(void *context) {
    reader *r = context;
    client c = client_open(&r->race->rows);
    c.action = (locked_action){note_update, r};
    while (!atomic_load(&r->race->done)) {
        client_fetch(&c, r->race->keys, KEYS);
        for (uint32_t i = 0; i < KEYS; i++)
            r->wrong_rows += c.versions[i] != version_after(r->update, i / (KEYS / GROUPS));
        unsigned fetches = atomic_fetch_add(&r->race->fetches, 1);
        if (fetches % 4 == 0)
            usleep(1); /* lets updates and commits overtake the offer */
        row_cursor_offer(c.cursor, fetches % 3 == 0);
    }
    client_close(&c);
    return NULL;
}

static void *commit_rows(void *context) {
    race *r = context;
    while (!atomic_load(&r->done)) {
        usleep(1);
        if (!atomic_load(&r->sealed))
            continue;
        rows_write_sealed(&r->rows);
        rows_end_commit(&r->rows);
        atomic_store(&r->sealed, false);
    }
    return NULL;
}

static void check_listing(race *r, uint32_t update) {
    error err;
    listed_row listed[KEYS];
    size_t count;
    assert_ok(row_tiers_list(r->rows.tiers, (row_key){0}, listed, KEYS, &count, &err));
    assert_int_equal(count, size_min(update, GROUPS) * (KEYS / GROUPS));
    for (size_t i = 0; i < count; i++)
        assert_int_equal(listed[i].facts.count,
                         version_after(update, (uint32_t)listed[i].key.id / (KEYS / GROUPS)));
}

static void update_rows(race *r) {
    client c = client_open(&r->rows);
    c.action = (locked_action){count_update, r};
    for (uint32_t update = 1; update <= UPDATES; update++) {
        unsigned fetches = atomic_load(&r->fetches);
        client_update(&c, r->keys + update % GROUPS * (KEYS / GROUPS), KEYS / GROUPS, update);
        if (update % UPDATES_PER_COMMIT == 0 && !atomic_load(&r->sealed)) {
            row_tiers_seal(r->rows.tiers);
            atomic_store(&r->sealed, true);
        }
        check_listing(r, update);
        while (atomic_load(&r->fetches) == fetches)
            usleep(1);
    }
    client_close(&c);
}

static void run_race(size_t cache_bytes) {
    error err;
    race r = {.rows = rows_open(cache_bytes)};
    keys_in_range(r.keys, 0, KEYS);
    reader readers[READERS];
    thread committer;
    assert_ok(thread_start(&committer, "committer", commit_rows, &r, &err));
    for (int i = 0; i < READERS; i++) {
        readers[i] = (reader){.race = &r};
        assert_ok(thread_start(&readers[i].thread, "reader", read_rows, &readers[i], &err));
    }
    update_rows(&r);
    atomic_store(&r.done, true);
    thread_join(&committer);
    unsigned wrong_rows = 0;
    for (int i = 0; i < READERS; i++) {
        thread_join(&readers[i].thread);
        wrong_rows += readers[i].wrong_rows;
    }
    rows_close(&r.rows);
    assert_int_equal(wrong_rows, 0);
}

TEST(a_fetch_sees_all_rows_of_one_update_while_they_are_evicted) {
    run_race(ONE_BUCKET);
    run_race(2000);
}

TEST(a_fetch_sees_all_rows_of_one_update_while_they_stay_cached) {
    run_race(ROOMY);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fetch_sees_all_rows_of_one_update_while_they_are_evicted),
        cmocka_unit_test(a_fetch_sees_all_rows_of_one_update_while_they_stay_cached),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
