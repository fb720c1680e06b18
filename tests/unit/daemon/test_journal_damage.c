/* A journal's file with bits flipped in it. */
#include "base/lmdb/damage.h"
#include "base/log.h"
#include "daemon/journal/forgotten.h"
#include "daemon/journal/join.h"
#include "daemon/journal/search.h"
#include "daemon/learning/examples/walk.h"
#include "tests/unit/scratch.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { AMPLE = 1 << 30, WINDOW = 100, PAGE = 4096, LARGEST_FILE = 4 << 20 };

static const feedback_settings settings = {.join_window = WINDOW};
static error err;
static path_buffer path;

typedef struct {
    char bytes[LARGEST_FILE];
    size_t size;
} file_image;

static file_image sound;

static journal *open_journal(journal_mode mode) {
    journal *j = journal_open(path.text, mode, &err);
    assert_ok(j);
    return j;
}

/* One change, as the journal's writer makes it. */
static bool change(journal *j, join *joining, journal_batch batch, uint64_t now) {
    journal_change c;
    bool ok = journal_begin(j, &c, &err) &&
              journal_trim(&c, (journal_limits){AMPLE, AMPLE, .now = now}, &err) &&
              journal_add_batch(&c, &batch, &err) &&
              join_advance(joining, &c, &batch, (join_times){now, now, false}, &err);
    ok = journal_finish(&c, ok, &err);
    join_conclude(joining, ok);
    return ok;
}

static void add(journal *j, join *joining, journal_record record, uint64_t now) {
    journal_batch batch = {.records = &record, .count = 1, .stream = "stream"};
    snprintf(batch.cursor.text, sizeof batch.cursor.text, "%" PRIu64 "-0", now);
    assert_ok(change(j, joining, batch, now));
}

static journal_record examples(const char *text, uint32_t count) {
    return (journal_record){RECORD_PROTOBUF, count, span_of(text), .batch_id = span_of(text)};
}

static journal_record impression(const char *text, const uint64_t *id) {
    return (journal_record){RECORD_JSON, .payload = span_of(text), .ids = {1, .hashes = id}};
}

static void keep_image(void) {
    int file = open(path.text, O_RDONLY);
    sound.size = (size_t)read(file, sound.bytes, sizeof sound.bytes);
    assert_in_range(sound.size, 1, sizeof sound.bytes - 1);
    close(file);
}

/* Something of each kind. A skip leaves the first record out, and one impression still waits. */
static void make_sound_file(void **state) {
    static const uint64_t ids[] = {0x1111111111111111, 0x2222222222222222, 0x3333333333333333};
    path = scratch_path(state, "journal.mdb");
    journal *j = open_journal(JOURNAL_CREATE);
    join *joining = join_open(j, &settings, &err);
    add(j, joining, examples("first", 1), 1);
    add(j, joining, examples("second", 2), 2);
    add(j, joining, examples("third", 3), 3);
    add(j, joining, impression("shown early", ids), 4);
    add(j, joining, impression("shown later", ids + 1), 5);
    mark skip = {MARK_SKIP, .name = "a skip", .record = 1};
    forget_request request = {
        .names = {"user", 5}, .ids = &(forgotten_id){0x4444444444444444, 0}, .count = 1};
    assert_ok(marks_add(j, &skip, 1, &err));
    assert_ok(forgotten_add(j, journal_end_of(journal_summarize(j)), &request, 1, &err));
    add(j, joining, impression("shown last", ids + 2), 5 + WINDOW);
    add(j, joining, examples("final", 4), 6 + WINDOW);
    join_close(joining);
    journal_close(j);
    keep_image();
}

static void write_with_flip(size_t bit) {
    ((uint8_t *)sound.bytes)[bit / 8] ^= 1U << bit % 8;
    int file = open(path.text, O_WRONLY | O_TRUNC);
    assert_int_equal(write(file, sound.bytes, sound.size), sound.size);
    close(file);
    ((uint8_t *)sound.bytes)[bit / 8] ^= 1U << bit % 8;
}

/* In the file itself, and in every copy that LMDB's earlier commits have left there. */
static void damage_bytes(span bytes) {
    keep_image();
    int file = open(path.text, O_WRONLY);
    const char *end = sound.bytes + sound.size;
    for (char *at = sound.bytes; (at = memmem(at, (size_t)(end - at), bytes.data, bytes.size));
         at++)
        assert_int_equal(pwrite(file, &(char){(char)(*at ^ 1)}, 1, at - sound.bytes), 1);
    close(file);
}

static void damage_text(const char *text) {
    damage_bytes(span_of(text));
}

/* A letter for each passage's kind, and any count of examples after it. */
static bool tell_walk(journal *j, journal_position from, FILE *out) {
    walk w = walk_from(j, from, WHOLE_JOURNAL);
    passage p = {.kind = PASSAGE_NOTHING};
    bool new_marks, ok = walk_look(&w, &new_marks, &err);
    while (ok && p.kind != PASSAGE_END && (ok = walk_peek(&w, &p, &err))) {
        fprintf(out, "%c%.0u", ".nexdfsm"[p.kind], p.rows);
        walk_pass(&w, &p, p.rows);
    }
    fprintf(out, "%" PRIu64, w.at.examples);
    walk_free(&w);
    return ok;
}

static void assert_walk(journal *j, journal_position from, const char *expected) {
    char met[128] = "";
    FILE *out = fmemopen(met, sizeof met, "w");
    assert_ok(tell_walk(j, from, out));
    fclose(out);
    assert_string_equal(met, expected);
}

static bool scrub_all(journal *j, size_t *stretches) {
    uint64_t place = 0;
    *stretches = 0;
    for (bool ended = false; !ended; ++*stretches)
        if (!journal_scrub(j, &place, &ended, &err))
            return false;
    return true;
}

static void trim_to(journal *j, uint64_t record) {
    assert_ok(journal_append(j, NULL, (journal_limits){0, 0, record, AMPLE}, &err));
}

TEST(damaged_records_are_counted_once_and_passed_over_until_they_are_trimmed) {
    make_sound_file(state);
    damage_text("second");
    damage_text("third");
    damage_text("final");
    journal *j = open_journal(JOURNAL_EXISTING);
    journal_position back = journal_end_of(journal_summarize(j));
    assert_walk(j, (journal_position){0}, "mx1nd5mnnne1e1d4.12");
    assert_walk(j, (journal_position){.record = 1, .offset = 1, .examples = 2}, "nd4mnnne1e1d4.12");
    assert_walk(j, (journal_position){.record = 2, .offset = 2, .examples = 5}, "d1mnnne1e1d4.12");
    assert_ok(journal_step_back(j, &back, 7, &err));
    assert_true(back.record == 2 && back.examples == 1);
    journal_damage found = journal_report_damage(j);
    assert_true(found.count == 3 && found.is_problem);
    assert_non_null(strstr(found.problem.message, "journal.mdb is damaged, in record 7."));

    join *joining = join_open(j, &settings, &err);
    assert_ok(change(j, joining, (journal_batch){0}, 9 * WINDOW));
    join_close(joining);
    assert_true(journal_pin(j, 2));
    trim_to(j, NO_RECORD);
    assert_walk(j, journal_start_of(journal_summarize(j)), "d5mnnne1e1d4e1.13");
    journal_pin(j, NO_RECORD);
    trim_to(j, NO_RECORD);
    journal_summary left = journal_summarize(j);
    assert_true(left.bytes == 0 && left.examples_trimmed == 13);
    assert_false(journal_report_damage(j).is_problem);
    journal_close(j);
}

TEST(the_label_of_a_damaged_impression_is_passed_over_also_by_a_visitor) {
    make_sound_file(state);
    damage_text("shown early");
    journal *j = open_journal(JOURNAL_VISIT);
    assert_walk(j, (journal_position){0}, "mx1e2e3mnnnd1e1e4.12");
    journal_close(j);
}

/* A record's header has the hash too, but only in the table is the record's number next. */
static void damage_batch_id(const char *id, uint64_t record) {
    const struct {
        hash128 key;
        uint64_t value;
    } entry = {hash_bytes_128(id, strlen(id), 0), record};
    damage_bytes((span){(const char *)&entry, sizeof entry});
}

static void assert_is_duplicate(journal *j, journal_record record) {
    journal_batch batch = {.records = &record, .count = 1};
    assert_ok(journal_append(j, &batch, (journal_limits){.size = AMPLE}, &err));
    assert_true(record.duplicate);
}

TEST(damaged_batch_ids_are_made_anew_by_a_start_or_a_scrub) {
    size_t stretches;
    make_sound_file(state);
    damage_batch_id("second", 1);
    journal *j = open_journal(JOURNAL_EXISTING);
    assert_int_equal(journal_report_damage(j).count, 1);
    assert_is_duplicate(j, examples("second", 2));
    journal_close(j);
    j = open_journal(JOURNAL_EXISTING);
    assert_int_equal(journal_report_damage(j).count, 0);
    damage_batch_id("third", 2);
    assert_ok(scrub_all(j, &stretches));
    assert_int_equal(journal_report_damage(j).count, 1);
    assert_is_duplicate(j, examples("third", 3));
    journal_close(j);
}

TEST(a_scrub_finds_what_nobody_reads_a_stretch_at_a_time) {
    static char large[PAGE * 100];
    make_sound_file(state);
    journal *j = open_journal(JOURNAL_EXISTING);
    for (int i = 0; i < 7; i++) {
        snprintf(large, sizeof large, "large %d", i);
        journal_record record = {RECORD_PROTOBUF, 1, .payload = {large, sizeof large}};
        journal_batch batch = {.records = &record, .count = 1};
        assert_ok(journal_append(j, &batch, (journal_limits){.size = AMPLE}, &err));
    }
    size_t stretches;
    assert_ok(scrub_all(j, &stretches));
    assert_true(stretches == 3 && journal_report_damage(j).count == 0);
    damage_text("large 6");
    assert_ok(scrub_all(j, &stretches) && scrub_all(j, &stretches));
    assert_int_equal(journal_report_damage(j).count, 1);
    const char *const texts[] = {"\x33\x33\x33\x33\x33", "\x44\x44\x44\x44\x44", "a skip", "106-0"};
    const char *const places[] = {"the join has seen", "forgotten ids", "marks", "Redis stream"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        damage_text(texts[i]);
        assert_fails_with(scrub_all(j, &stretches), places[i]);
        assert_true(err.code == CODE_DAMAGED && journal_report_damage(j).count == 2 + i);
    }
    journal_close(j);
}

static bool tell_records(journal *j, FILE *out) {
    journal_summary held = journal_summarize(j);
    transaction t = {0};
    bool ok = true;
    for (uint64_t number = held.first; ok && number < held.end; number++) {
        journal_record r;
        ok = journal_read(j, &t, number, &r, &err);
        if (ok)
            fprintf(out, " %" PRIx64 " %" PRIu64, hash_bytes(r.payload.data, r.payload.size),
                    r.time);
        transaction_pause(&t);
    }
    transaction_end(&t);
    return ok;
}

static bool tell_the_rest(journal *j, FILE *out) {
    arena memory = {0};
    forget_request request;
    stream_cursor cursor;
    bool ok = forgotten_next(j, 0, &memory, &request, &err) &&
              journal_stream_cursor(j, "stream", &cursor, &err);
    if (ok)
        fprintf(out, " %" PRIx64 " %s", request.count ? request.ids->verbatim : 0, cursor.text);
    arena_free(&memory);
    return ok;
}

/* Repeats two batches and clicks on the impression that waits. Then it reads all that is there. */
static bool tell_all(journal *j, FILE *out) {
    journal_record more[] = {
        examples("first", 1),
        examples("final", 4),
        {RECORD_JSON, .ids = {0, 1, .hashes = &(uint64_t){0x3333333333333333}}},
    };
    journal_batch batch = {.records = more, .count = COUNT_OF(more)};
    join *joining = join_open(j, &settings, &err);
    bool ok = joining && change(j, joining, batch, 9 * WINDOW) &&
              tell_walk(j, (journal_position){0}, out) && tell_records(j, out) &&
              tell_the_rest(j, out);
    join_close(joining);
    return ok;
}

enum { UNCHANGED, NAMED = EXIT_FAILURE, PASSED_OVER, CHANGED_IN_SILENCE, NOT_NAMED };

static int tell_file(char *story, size_t size) {
    FILE *out = fmemopen(story, size, "w");
    journal *j = journal_open(path.text, JOURNAL_EXISTING, &err);
    bool is_told = j && tell_all(j, out);
    int outcome = is_told ? (journal_report_damage(j).count > 0 ? PASSED_OVER : UNCHANGED)
                  : err.code == CODE_DAMAGED && strstr(err.message, path.text) ? NAMED
                                                                               : NOT_NAMED;
    journal_close(j);
    fclose(out);
    return outcome;
}

/* In a child, since LMDB may follow a damaged page to a fault. */
static int outcome_of_flip(size_t bit, const char *sound_story) {
    write_with_flip(bit);
    pid_t child = fork();
    if (child == 0) {
        char story[1024] = "";
        dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
        for (int number = 1; number < SIGRTMIN; number++)
            signal(number, SIG_DFL);
        damage_watch();
        alarm(10);
        int outcome = tell_file(story, sizeof story);
        _exit(outcome == UNCHANGED && strcmp(story, sound_story) != 0 ? CHANGED_IN_SILENCE
                                                                      : outcome);
    }
    int status;
    waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 100 + WTERMSIG(status);
}

/* Most of a page is the gap between its list and its entries. */
static bool is_near_content(size_t byte) {
    size_t word = byte / 16 * 16;
    return memcmp(sound.bytes + word, (char[16]){0}, 16) != 0;
}

TEST(no_flipped_bit_changes_anything_in_silence) {
    char story[1024] = "";
    size_t outcomes[PASSED_OVER + 1] = {0}, stride = getenv("CLICKD_LONG") ? 1 : 211;
    make_sound_file(state);
    assert_int_equal(tell_file(story, sizeof story), UNCHANGED);
    for (size_t bit = 0; bit < 8 * sound.size; bit++) {
        bool is_commit_number = bit < 2 * 8 * PAGE && bit / 8 % PAGE == 144;
        if (!is_commit_number && (bit % stride != 0 || !is_near_content(bit / 8)))
            continue;
        int outcome = outcome_of_flip(bit, story);
        if (outcome > PASSED_OVER)
            print_error("bit %zu of byte %zu has the outcome %d\n", bit % 8, bit / 8, outcome);
        assert_in_range(outcome, UNCHANGED, PASSED_OVER);
        outcomes[outcome]++;
    }
    assert_true(outcomes[NAMED] > 0 && outcomes[PASSED_OVER] > 0);
}

int main(void) {
    log_set_quiet(true);
    const struct CMUnitTest tests[] = {
        scratch_test(damaged_records_are_counted_once_and_passed_over_until_they_are_trimmed),
        scratch_test(the_label_of_a_damaged_impression_is_passed_over_also_by_a_visitor),
        scratch_test(damaged_batch_ids_are_made_anew_by_a_start_or_a_scrub),
        scratch_test(a_scrub_finds_what_nobody_reads_a_stretch_at_a_time),
        scratch_test(no_flipped_bit_changes_anything_in_silence),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
