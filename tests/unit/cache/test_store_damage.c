/* Flips a bit in each byte of a store's segments and blobs, under the open store. Every answer must
 * then be the right one or an error, and the scrub must find whatever gives an error. */
#include "cache/run_merge.h"
#include "cache/run_writer.h"
#include "cache/store_walk.h"
#include "tests/unit/scratch.h"

#include <fcntl.h>
#include <unistd.h>

enum { FLOATS = 30, IDS = 120, LARGEST_FILE = 1 << 20 };

/* The older run has the even ids. The newer changes every fourth id, and removes every twelfth. */
static uint32_t version_of(uint64_t id) {
    return id % 2 == 1 || id % 12 == 0 ? 0 : id % 4 == 0 ? 2 : 1;
}

static void write_run(row_store *store, uint32_t version) {
    error err;
    transaction t;
    run_writer w;
    assert_ok(transaction_write(&t, store->db, &err) && run_writer_begin(&w, store, &t, &err));
    for (uint64_t id = 0; id < IDS; id += 2 * (uint64_t)version) {
        float values[FLOATS];
        for (size_t i = 0; i < FLOATS; i++)
            values[i] = hash_uniform(id + version, i);
        assert_ok(run_writer_add(&w, (row_key){id, 0}, (row_facts){version, 7},
                                 version == 2 && id % 12 == 0 ? NULL : values, &err));
    }
    assert_ok(run_writer_finish(&w, &err) &&
              row_store_put_blob(store, &t, "notes", span_of("a few words"), &err));
    assert_ok(transaction_finish(&t, true, &err));
    run_writer_free(&w);
}

static bool check_row(void *context, uint64_t id, row_facts facts, const float *values,
                      error *err) {
    (void)err;
    assert_true(facts.count == version_of(id) && facts.trained_at == 7);
    for (size_t i = 0; i < FLOATS; i++)
        assert_true(values[i] == hash_uniform(id + facts.count, i));
    ++*(uint64_t *)context;
    return true;
}

static bool is_named(bool ok, const error *err) {
    assert_true(ok || (err->code == CODE_DAMAGED && strstr(err->message, "rows.mdb is damaged")));
    return !ok;
}

/* Returns whether any of the answers was an error. */
static bool ask_everything(row_store *store) {
    error err;
    store_view *view = store_view_open(store, &err);
    if (!view)
        return is_named(false, &err);
    bool failed = false;
    uint64_t seen = 0, visited = 0, counted;
    for (uint64_t id = 0; id < IDS; id++) {
        float values[FLOATS];
        wanted_row row = {{id, 0}, .values = values};
        bool ok = store_view_find(view, &(wanted_row *){&row}, 1, &err);
        failed |= is_named(ok, &err);
        assert_true(!ok || row.found == (version_of(id) > 0));
        assert_true(!ok || !row.found || check_row(&seen, id, row.facts, values, &err));
    }
    span notes;
    failed |= is_named(store_view_visit(view, 0, check_row, &visited, &err) &&
                           store_view_count(view, 0, &counted, &err) &&
                           row_store_find_blob(store, &view->reading, "notes", &notes, &err),
                       &err);
    assert_true(failed || (visited == seen && counted == seen && span_is(notes, "a few words")));
    store_view_release(view);
    return failed;
}

static bool scrub_fails(row_store *store) {
    error err;
    scrub_place place = {0};
    bool ok = true;
    for (bool ended = false; ok && !ended;)
        ok = row_store_scrub(store, &place, &ended, &err);
    return is_named(ok, &err);
}

static void flip(int file, uint64_t offset) {
    error err;
    unsigned char byte;
    assert_ok(file_read_at(file, &byte, 1, offset, &err));
    byte ^= 1 << hash_mix(offset) % 8;
    assert_ok(file_write_at(file, &byte, 1, offset, &err));
}

/* Earlier commits have left copies of some bytes, so every place that has them is tried. Returns
 * how many flips the scrub found. */
static size_t flip_each_byte(row_store *store, span wanted) {
    error err;
    arena memory = {0};
    span rest, whole;
    size_t found = 0;
    assert_ok(file_read_whole(database_path(store->db), LARGEST_FILE, &memory, &whole, &err));
    int file = open(database_path(store->db), O_RDWR);
    rest = whole;
    for (const char *at; (at = memmem(rest.data, rest.size, wanted.data, wanted.size));) {
        size_t first = (size_t)(at - whole.data);
        for (size_t offset = first; offset < first + wanted.size; offset++) {
            flip(file, offset);
            bool is_found = scrub_fails(store);
            assert_true(!ask_everything(store) || is_found);
            found += is_found;
            flip(file, offset);
        }
        rest = span_after(whole, first + wanted.size);
    }
    close(file);
    arena_free(&memory);
    return found;
}

static row_store *store_of_two_runs(void **state) {
    error err;
    row_store *store =
        row_store_create(scratch_path(state, "rows.mdb").text, (row_shape){1, FLOATS}, &err);
    assert_ok(store);
    write_run(store, 1);
    write_run(store, 2);
    assert_false(ask_everything(store) || scrub_fails(store) || row_store_damage(store, &err));
    return store;
}

TEST(no_flipped_bit_of_a_segment_or_its_name_gives_a_wrong_answer) {
    error err;
    row_store *store = store_of_two_runs(state);
    store_view *view = store_view_share(store);
    for (size_t i = 0; i < 2; i++) {
        const segment *s = view->runs[i].segments.items;
        assert_true(flip_each_byte(store, (span){s->data, s->size}) >=
                    s->rows * (sizeof(uint64_t) + store->form.row_bytes));
        segment_key key = segment_key_of(
            (segment_name){view->list.runs[i].number, view->runs[i].last_ids.items[0], 0, s->rows});
        assert_int_equal(flip_each_byte(store, (span){key.bytes, sizeof key}), sizeof key);
    }
    store_view_release(view);
    assert_true(row_store_damage(store, &err) && err.code == CODE_DAMAGED);
    row_store_close(store);
}

TEST(no_flipped_bit_of_a_blob_or_its_name_gives_a_wrong_answer) {
    row_store *store = store_of_two_runs(state);
    span named = span_of("notesa few words");
    assert_int_equal(flip_each_byte(store, named), named.size);
    row_store_close(store);
}

TEST(a_merge_does_not_make_a_damaged_row_sound) {
    error err;
    arena memory = {0};
    span whole;
    row_store *store = store_of_two_runs(state);
    float value = hash_uniform(2 + 1, 5);
    assert_ok(file_read_whole(database_path(store->db), LARGEST_FILE, &memory, &whole, &err));
    int file = open(database_path(store->db), O_RDWR);
    flip(file, (size_t)((char *)memmem(whole.data, whole.size, &value, sizeof value) - whole.data));
    close(file);
    bool more;
    assert_ok(run_merge_some(store, &more, &err));
    assert_int_equal(store->view->list.count, 1);
    assert_true(ask_everything(store) && scrub_fails(store));
    arena_free(&memory);
    row_store_close(store);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(no_flipped_bit_of_a_segment_or_its_name_gives_a_wrong_answer),
        scratch_test(no_flipped_bit_of_a_blob_or_its_name_gives_a_wrong_answer),
        scratch_test(a_merge_does_not_make_a_damaged_row_sound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
