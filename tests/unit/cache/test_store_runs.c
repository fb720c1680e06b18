/* Many commits and their merges, against an array of the rows' versions. The rows are wide, so that
 * a merge takes several commits to finish. */
#include "cache/run_merge.h"
#include "cache/run_writer.h"
#include "cache/store_walk.h"
#include "tests/unit/scratch.h"

#include <sys/stat.h>

enum { TABLES = 3, IDS = 5000, KEYS = TABLES * IDS };

typedef struct {
    row_store *store;
    uint32_t floats, commits;
    uint32_t versions[KEYS]; /* 0 for no row */
    unsigned resting_merges, most_runs;
} history;

static float values[1024];

/* In key order. */
static row_key key_numbered(uint32_t number) {
    return (row_key){number % IDS * (UINT64_MAX / IDS), number / IDS};
}

/* Changes one key in `one_in`, and removes a fifth of those. */
static size_t write_run(history *h, uint32_t one_in) {
    error err;
    transaction t;
    run_writer w;
    size_t count = 0;
    uint32_t version = ++h->commits;
    assert_ok(transaction_write(&t, h->store->db, &err) &&
              run_writer_begin(&w, h->store, &t, &err));
    for (uint32_t number = 0; number < KEYS; number++) {
        uint64_t draw = hash_at(version, number);
        if (draw % one_in != 0)
            continue;
        h->versions[number] = draw / one_in % 5 > 0 ? version : 0;
        values[h->floats - 1] = (float)number;
        assert_ok(run_writer_add(&w, key_numbered(number), (row_facts){.count = version},
                                 h->versions[number] ? values : NULL, &err));
        count++;
    }
    assert_ok(transaction_finish(&t, run_writer_finish(&w, &err), &err));
    run_writer_free(&w);
    return count;
}

static void check_look_ups(const history *h, const store_view *view) {
    error err;
    for (uint32_t number = h->commits % 7; number < KEYS; number += 7) {
        wanted_row row = {key_numbered(number), .values = values};
        assert_ok(store_view_find(view, &(wanted_row *){&row}, 1, &err));
        assert_int_equal(row.found ? row.facts.count : 0, h->versions[number]);
        assert_true(!row.found || values[h->floats - 1] == (float)number);
    }
}

static void check_listing(const history *h, const store_view *view) {
    static listed_row listed[KEYS];
    error err;
    size_t count, place = 0;
    uint32_t first = h->commits % 2 * (uint32_t)(hash_mix(h->commits) % KEYS);
    assert_ok(store_view_list(view, key_numbered(first), listed, NULL, KEYS, &count, &err));
    for (uint32_t number = first; number < KEYS; number++) {
        if (h->versions[number] == 0)
            continue;
        assert_true(place < count && row_key_equal(listed[place].key, key_numbered(number)));
        assert_int_equal(listed[place++].facts.count, h->versions[number]);
    }
    assert_int_equal(place, count);
}

static void check(history *h) {
    error err;
    store_view *view = store_view_open(h->store, &err);
    assert_ok(view);
    check_look_ups(h, view);
    check_listing(h, view);
    for (size_t i = 0; i < view->list.count; i++)
        h->resting_merges += view->list.runs[i].inputs > 0;
    h->most_runs = (unsigned)size_max(h->most_runs, view->list.count);
    store_view_release(view);
}

static bool merge_after(history *h, size_t rows, error *err) {
    bool ok = store_view_renew(h->store, err);
    run_merge_note_commit(h->store, rows);
    for (bool more = ok; more;)
        ok = run_merge_some(h->store, &more, err);
    return ok;
}

static void commit(history *h, uint32_t one_in) {
    error err;
    assert_ok(merge_after(h, write_run(h, one_in), &err));
    check(h);
}

static history *history_begin(const char *path, uint32_t floats) {
    error err;
    history *h = calloc(1, sizeof *h);
    assert_non_null(h);
    *h = (history){row_store_create(path, (row_shape){TABLES, floats}, &err), .floats = floats};
    assert_ok(h->store && store_view_renew(h->store, &err));
    return h;
}

static void history_end(history *h) {
    error err;
    scrub_place place = {0};
    for (bool ended = false; !ended;)
        assert_ok(row_store_scrub(h->store, &place, &ended, &err));
    row_store_close(h->store);
    free(h);
}

TEST(a_merge_that_rests_between_commits_and_restarts_changes_no_row) {
    error err;
    path_buffer path = scratch_path(state, "rows.mdb");
    history *h = history_begin(path.text, COUNT_OF(values));
    commit(h, 1);
    for (int i = 0; i < 14; i++) {
        commit(h, i % 2 ? 200 : 9);
        row_store_close(h->store);
        h->store = row_store_open(path.text, &err);
        assert_ok(h->store);
    }
    assert_true(h->resting_merges > 0);
    history_end(h);
}

TEST(the_runs_stay_few_and_the_file_stops_growing) {
    path_buffer path = scratch_path(state, "rows.mdb");
    history *h = history_begin(path.text, 8);
    struct stat file;
    for (uint32_t i = 0; i < 120; i++)
        commit(h, 1 + i % 8);
    assert_in_range(h->most_runs, 2, 6);
    assert_int_equal(stat(path.text, &file), 0);
    /* The commits wrote 40 times the rows. A store this small is copied whole by each merge. */
    assert_in_range(file.st_size, 1, 8 * (sizeof(uint64_t) + h->store->form.row_bytes) * KEYS);
    history_end(h);
}

TEST(merges_that_keep_failing_lose_nothing_and_are_made_up_for) {
    error err;
    history *h = history_begin(NULL, 8);
    for (int i = 0; i < MOST_RUNS / 2; i++) {
        write_run(h, 30);
        disk_refuse_writes(true);
        merge_after(h, 1, &err);
        disk_refuse_writes(false);
    }
    check(h);
    assert_int_equal(h->most_runs, MOST_RUNS / 2);
    assert_ok(run_merge_make_room(h->store, &err));
    h->most_runs = 0;
    check(h);
    assert_int_equal(h->most_runs, 1);
    history_end(h);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_merge_that_rests_between_commits_and_restarts_changes_no_row),
        scratch_test(the_runs_stay_few_and_the_file_stops_growing),
        cmocka_unit_test(merges_that_keep_failing_lose_nothing_and_are_made_up_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
