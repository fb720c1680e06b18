/* The row store as a file: what it keeps, and what it refuses to open. */
#include "base/memory.h"
#include "cache/row_store.h"
#include "tests/unit/scratch.h"

#include <signal.h>
#include <sys/resource.h>

static const uint64_t IDS[] = {0, 255, 256, (uint64_t)1 << 32, (uint64_t)1 << 63, UINT64_MAX};

/* A store with IDS in table 1. `header` replaces the format, the tables and the floats. */
static void write_store(const char *path, const uint32_t header[3]) {
    error err;
    transaction t;
    row_store *store = row_store_create(path, (row_shape){2, 1}, &err);
    assert_ok(store && transaction_write(&t, row_store_database(store), &err));
    for (uint32_t i = COUNT_OF(IDS); i-- > 0;)
        assert_ok(row_store_put(store, &t, (row_key){IDS[i], 1}, (row_facts){i, 9},
                                &(float){(float)i / 2}, false, &err));
    if (header)
        assert_ok(row_store_put_blob(store, &t, "header",
                                     (span){(const char *)header, 3 * sizeof *header}, &err));
    assert_ok(transaction_finish(&t, true, &err));
    row_store_close(store);
}

static bool check_row(void *context, uint64_t id, row_facts facts, const float *values,
                      error *err) {
    size_t i = (*(size_t *)context)++;
    return (i < COUNT_OF(IDS) && id == IDS[i] && facts.count == i && facts.trained_at == 9 &&
            values[0] == (float)i / 2) ||
           fail(err, ERROR_FAILED, "row %zu is wrong", i);
}

static bool visit_table(const char *path, uint32_t table, size_t *visited, error *err) {
    transaction t = {0};
    row_store *store = row_store_open(path, err);
    *visited = 0;
    bool ok = store && transaction_read(&t, row_store_database(store), err) &&
              row_store_visit(store, &t, table, check_row, visited, err);
    transaction_end(&t);
    row_store_close(store);
    return ok;
}

TEST(a_reopened_store_lists_its_rows_by_rising_unsigned_id) {
    error err;
    size_t visited;
    path_buffer path = scratch_path(state, "rows.mdb");
    write_store(path.text, NULL);
    assert_ok(visit_table(path.text, 1, &visited, &err));
    assert_int_equal(visited, COUNT_OF(IDS));
    assert_ok(visit_table(path.text, 0, &visited, &err));
    assert_int_equal(visited, 0);
}

static void check_refusal(void **state, const uint32_t header[3], const char *message) {
    error err;
    size_t visited;
    path_buffer path = scratch_path(state, "rows.mdb");
    write_store(path.text, header);
    assert_fails_with(visit_table(path.text, 1, &visited, &err), message);
    database_remove(path.text);
}

static uint32_t format_when_opened_by(row_store *(*open)(const char *, error *), const char *path) {
    error err;
    transaction t = {0};
    span header = {0};
    uint32_t format = 0;
    row_store *store = open(path, &err);
    assert_ok(store && transaction_read(&t, row_store_database(store), &err) &&
              row_store_get_blob(store, &t, "header", &header, &err));
    span_take(&header, &format, sizeof format);
    transaction_end(&t);
    row_store_close(store);
    return format;
}

TEST(an_earlier_format_is_raised_by_opening_but_not_by_opening_to_read) {
    path_buffer path = scratch_path(state, "rows.mdb");
    write_store(path.text, (uint32_t[]){1, 2, 1});
    assert_int_equal(format_when_opened_by(row_store_open_to_read, path.text), 1);
    assert_int_equal(format_when_opened_by(row_store_open, path.text), 3);
    assert_int_equal(format_when_opened_by(row_store_open_to_read, path.text), 3);
}

TEST(an_earlier_format_opens_when_nothing_can_be_written) {
    struct rlimit usual;
    path_buffer path = scratch_path(state, "rows.mdb");
    write_store(path.text, (uint32_t[]){1, 2, 1});
    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1, usual.rlim_max});
    error err;
    size_t visited;
    bool ok = visit_table(path.text, 1, &visited, &err);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_ok(ok);
    assert_int_equal(visited, COUNT_OF(IDS));
    assert_int_equal(format_when_opened_by(row_store_open_to_read, path.text), 1);
}

TEST(a_store_of_another_format_is_refused) {
    check_refusal(state, (uint32_t[]){4, 2, 1}, "rows.mdb has format 4, and this clickd reads");
}

TEST(a_store_that_contradicts_its_header_is_refused) {
    check_refusal(state, (uint32_t[]){1, 3, 1}, "rows.mdb is damaged: it has no table \"rows.2\"");
    check_refusal(state, (uint32_t[]){1, 2, 4}, "rows.mdb is damaged: a row has 12 bytes, not 24");
    check_refusal(state, (uint32_t[]){1, UINT32_MAX, 1}, "rows.mdb: too many tables");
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
        scratch_test(an_earlier_format_is_raised_by_opening_but_not_by_opening_to_read),
        scratch_test(an_earlier_format_opens_when_nothing_can_be_written),
        scratch_test(a_store_of_another_format_is_refused),
        scratch_test(a_store_that_contradicts_its_header_is_refused),
        scratch_test(a_missing_or_foreign_file_is_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
