/* Many look-ups side by side find what LMDB finds, and at the same addresses. */
#include "base/lmdb/database_many.h"
#include "base/random.h"
#include "tests/unit/scratch.h"

#include <unistd.h>

enum { VALUE_BYTES = 200, SIZES = 4 };

static const char *const names[SIZES] = {"empty", "one", "page", "deep"};
static const uint64_t sizes[SIZES] = {0, 1, 15, 9000};

typedef struct {
    database *db;
    table_handle tables[SIZES];
} file;

/* The least and the greatest key are among them. */
static uint64_t key_at(uint64_t number) {
    return number == 0 ? 0 : number == 1 ? UINT64_MAX : hash_mix(number);
}

/* Writes every `step`th key, or with a size of 0 removes it. */
static void change(file *f, uint64_t step, size_t size) {
    static const char bytes[1 << 17];
    error err;
    transaction t;
    assert_ok(transaction_write(&t, f->db, &err));
    for (size_t i = 0; i < SIZES; i++) {
        assert_ok(transaction_table(&t, names[i], true, true, &f->tables[i], &err));
        for (uint64_t number = step - 1; number < sizes[i]; number += step) {
            uint64_t key = key_at(number);
            assert_ok(size > 0 ? table_put(&t, f->tables[i], numbered_key(&key),
                                           (span){bytes, size}, &err)
                               : table_delete(&t, f->tables[i], numbered_key(&key), &err));
        }
    }
    assert_ok(transaction_finish(&t, true, &err));
}

/* Each call mixes the tables. Returns how many keys were found. */
static size_t compare(const file *f, transaction *t) {
    error err;
    table_tree trees[SIZES];
    size_t found = 0;
    for (size_t i = 0; i < SIZES; i++)
        trees[i] = table_tree_of(t, names[i]);
    for (uint64_t first = 0; first < 10000; first += MOST_KEYS_AT_ONCE / SIZES) {
        wanted_key keys[MOST_KEYS_AT_ONCE];
        for (size_t i = 0; i < MOST_KEYS_AT_ONCE; i++)
            keys[i] = (wanted_key){&trees[i % SIZES], .key = key_at(first + i / SIZES)};
        table_trees_find(keys, MOST_KEYS_AT_ONCE, VALUE_BYTES);
        for (size_t i = 0; i < MOST_KEYS_AT_ONCE; i++) {
            span value;
            assert_ok(table_get(t, f->tables[i % SIZES], numbered_key(&keys[i].key), &value, &err));
            assert_ptr_equal(keys[i].value, value.size == VALUE_BYTES ? value.data : NULL);
            found += keys[i].value != NULL;
        }
    }
    return found;
}

TEST(each_reader_sees_its_own_commit_through_every_kind_of_change) {
    if (getpagesize() != 4096)
        skip();
    error err;
    transaction old = {0}, new = {0};
    file f = {.db = database_open(scratch_path(state, "file").text, DATABASE_CREATE, SIZES, &err)};
    assert_ok(f.db);
    change(&f, 1, VALUE_BYTES);
    assert_ok(transaction_read(&old, f.db, &err));
    assert_int_equal(table_tree_of(&old, "deep").depth, 3);
    change(&f, 3, 0);
    change(&f, 7, VALUE_BYTES + 2);
    change(&f, 1000, (1 << 16) + VALUE_BYTES);
    assert_ok(transaction_read(&new, f.db, &err));
    assert_int_equal(compare(&f, &old), 1 + 15 + 9000);
    assert_in_range(compare(&f, &new), 5000, 5300);
    assert_int_equal(table_tree_of(&new, "absent").depth, 0);
    transaction_end(&old);
    transaction_end(&new);
    database_close(f.db);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(each_reader_sees_its_own_commit_through_every_kind_of_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
