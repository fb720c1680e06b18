/* The order in which a commit writes its rows. */
#include "cache/key_order.h"
#include "tests/unit/check.h"

enum { COUNT = 3000 };

static void assert_sorts(size_t count, uint64_t id_mask, uint32_t tables) {
    static numbered_row_key keys[COUNT], sorted[COUNT];
    error err;
    bool seen[COUNT] = {0};
    for (uint32_t i = 0; i < count; i++)
        keys[i] = (numbered_row_key){hash_at(1, i) & id_mask, i % tables, i};
    assert_ok(key_sort(keys, sorted, count, &err) && key_sort(keys, keys, count, &err));
    assert_true(memcmp(keys, sorted, count * sizeof *keys) == 0);
    for (size_t i = 0; i < count; i++) {
        numbered_row_key own = sorted[i], before = sorted[i - (i > 0)];
        assert_true(own.id == (hash_at(1, own.number) & id_mask) &&
                    own.table == own.number % tables);
        assert_false(seen[own.number] || row_key_less((row_key){own.id, own.table},
                                                      (row_key){before.id, before.table}));
        seen[own.number] = true;
    }
}

TEST(keys_go_by_table_and_then_by_unsigned_id) {
    assert_sorts(0, UINT64_MAX, 1);
    assert_sorts(1, UINT64_MAX, 1);
    assert_sorts(COUNT, UINT64_MAX, 700);
    assert_sorts(COUNT, 0xff, 1);
    assert_sorts(COUNT, 0x8000000000ff0000, 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(keys_go_by_table_and_then_by_unsigned_id)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
