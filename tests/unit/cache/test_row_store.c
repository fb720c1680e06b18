/* The row store as a file: what it keeps, and what it refuses to open. */
#include "base/memory.h"
#include "cache/run_writer.h"
#include "cache/store_walk.h"
#include "tests/unit/scratch.h"

static const uint64_t IDS[] = {0, 255, 256, (uint64_t)1 << 32, (uint64_t)1 << 63, UINT64_MAX};

/* A tensor's name can hold a feature's, which is the user's text. */
static const char LONG_NAME[] =
    "attention.les vidéos que cette personne a regardées hier.out.weight";

/* A store with IDS in table 1. */
static void write_store(const char *path) {
    error err;
    transaction t;
    run_writer w;
    row_store *store = row_store_create(path, (row_shape){2, 1}, &err);
    assert_ok(store && transaction_write(&t, store->db, &err) &&
              run_writer_begin(&w, store, &t, &err));
    for (uint32_t i = 0; i < COUNT_OF(IDS); i++)
        assert_ok(run_writer_add(&w, (row_key){IDS[i], 1}, (row_facts){i, 9},
                                 &(float){(float)i / 2}, &err));
    assert_ok(transaction_finish(&t, run_writer_finish(&w, &err), &err));
    run_writer_free(&w);
    row_store_close(store);
}

/* The same, as formats 1 to 3 lay it out, and with a blob. */
static void write_earlier_store(const char *path, store_header header) {
    error err;
    transaction t;
    table_handle blobs, rows;
    database *db = database_open(path, DATABASE_CREATE, 3, &err);
    assert_ok(db && transaction_write(&t, db, &err) &&
              transaction_table(&t, "blobs", false, true, &blobs, &err) &&
              table_put(&t, blobs, span_of("header"), (span){(char *)&header, 12}, &err) &&
              table_put(&t, blobs, span_of(LONG_NAME), span_of("kept"), &err) &&
              transaction_table(&t, "rows.0", true, true, &rows, &err) &&
              transaction_table(&t, "rows.1", true, true, &rows, &err));
    for (uint32_t i = 0; i < COUNT_OF(IDS); i++) {
        struct {
            row_facts facts;
            float value;
        } row = {{i, 9}, (float)i / 2};
        assert_ok(table_put(&t, rows, numbered_key(&IDS[i]), (span){(char *)&row, 12}, &err));
    }
    assert_ok(transaction_finish(&t, true, &err));
    database_close(db);
}

static bool check_row(void *context, uint64_t id, row_facts facts, const float *values,
                      error *err) {
    size_t i = (*(size_t *)context)++;
    return (i < COUNT_OF(IDS) && id == IDS[i] && facts.count == i && facts.trained_at == 9 &&
            values[0] == (float)i / 2) ||
           fail(err, ERROR_FAILED, "row %zu is wrong", i);
}

static bool visit_table(const char *path, uint32_t table, size_t *visited, error *err) {
    row_store *store = row_store_open(path, err);
    store_view *view = store ? store_view_open(store, err) : NULL;
    *visited = 0;
    bool ok = view && store_view_visit(view, table, check_row, visited, err);
    store_view_release(view);
    row_store_close(store);
    return ok;
}

TEST(a_reopened_store_lists_its_rows_by_rising_unsigned_id) {
    error err;
    size_t visited;
    path_buffer path = scratch_path(state, "rows.mdb");
    write_store(path.text);
    assert_ok(visit_table(path.text, 1, &visited, &err));
    assert_int_equal(visited, COUNT_OF(IDS));
    assert_ok(visit_table(path.text, 0, &visited, &err));
    assert_int_equal(visited, 0);
}

static void check_refusal(void **state, store_header header, const char *message) {
    error err;
    size_t visited;
    path_buffer path = scratch_path(state, "rows.mdb");
    write_earlier_store(path.text, header);
    assert_fails_with(visit_table(path.text, 1, &visited, &err), message);
    database_remove(path.text);
}

static uint32_t format_when_opened_by(row_store *(*open)(const char *, error *), const char *path) {
    error err;
    transaction t = {0};
    span notes = {0};
    row_store *store = open(path, &err);
    assert_ok(store && transaction_read(&t, store->db, &err) &&
              row_store_get_blob(store, &t, LONG_NAME, &notes, &err));
    assert_true(span_is(notes, "kept"));
    uint32_t format = store->header.format;
    transaction_end(&t);
    row_store_close(store);
    return format;
}

TEST(an_earlier_format_is_rewritten_by_opening_but_not_by_opening_to_read) {
    error err;
    size_t visited;
    path_buffer path = scratch_path(state, "rows.mdb");
    write_earlier_store(path.text, (store_header){1, {2, 1}});
    assert_int_equal(format_when_opened_by(row_store_open_to_read, path.text), 1);
    assert_int_equal(format_when_opened_by(row_store_open, path.text), 4);
    assert_int_equal(format_when_opened_by(row_store_open_to_read, path.text), 4);
    assert_ok(visit_table(path.text, 1, &visited, &err));
    assert_int_equal(visited, COUNT_OF(IDS));
}

TEST(an_upgrade_that_fails_or_was_cut_short_leaves_the_earlier_store_whole) {
    error err;
    size_t visited;
    path_buffer path = scratch_path(state, "rows.mdb");
    path_buffer copy = scratch_path(state, "rows.mdb.upgrade");
    write_earlier_store(path.text, (store_header){3, {2, 1}});
    disk_refuse_writes(true);
    bool ok = visit_table(path.text, 1, &visited, &err);
    disk_refuse_writes(false);
    assert_fails_with(ok, "rows.mdb, which needs room for a copy");
    assert_int_equal(format_when_opened_by(row_store_open_to_read, path.text), 3);
    assert_ok(file_replace(copy.text, span_of("half a copy"), &err));
    assert_ok(visit_table(path.text, 1, &visited, &err));
    assert_int_equal(visited, COUNT_OF(IDS));
    assert_false(path_exists(copy.text));
}

TEST(a_store_of_another_format_is_refused) {
    check_refusal(state, (store_header){5, {2, 1}}, "rows.mdb has format 5, and this clickd reads");
}

TEST(a_store_that_contradicts_its_header_is_refused) {
    check_refusal(state, (store_header){1, {3, 1}}, "is damaged: it has no table \"rows.2\"");
    check_refusal(state, (store_header){1, {2, 4}}, "is damaged: a row does not fit table 1");
    check_refusal(state, (store_header){1, {UINT32_MAX, 1}}, "is damaged: its header makes no");
    check_refusal(state, (store_header){4, {2, 1}}, "is damaged: its header makes no");
}

TEST(a_missing_or_foreign_file_is_refused_by_name) {
    error err;
    path_buffer path = scratch_path(state, "rows.mdb");
    assert_fails_with(row_store_open(path.text, &err), "rows.mdb: No such file");
    assert_false(path_exists(path.text));
    assert_ok(file_replace(path.text, span_of("label,I1,C1\n"), &err));
    assert_fails_with(row_store_open(path.text, &err), "rows.mdb is damaged: MDB_INVALID");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_reopened_store_lists_its_rows_by_rising_unsigned_id),
        scratch_test(an_earlier_format_is_rewritten_by_opening_but_not_by_opening_to_read),
        scratch_test(an_upgrade_that_fails_or_was_cut_short_leaves_the_earlier_store_whole),
        scratch_test(a_store_of_another_format_is_refused),
        scratch_test(a_store_that_contradicts_its_header_is_refused),
        scratch_test(a_missing_or_foreign_file_is_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
