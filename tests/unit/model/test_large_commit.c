/* A commit of very many rows takes many transactions, and is all or nothing all the same. */
#include "cache/run_writer.h"
#include "tests/unit/model/fixture.h"
#include "tests/unit/scratch.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum { ROWS = 5000, CACHE = 32 << 20, LIMIT_STEP = 6 << 20 };

static const char config[] = "features: [{name: id, type: ids}]\nmodel: {dim: 512, hidden: [1]}";

typedef struct {
    model *model;
    trainer *trainer;
} learner;

static learner learner_of(model *m) {
    return (learner){m, new_trainer(m)};
}

static void learner_close(learner l) {
    trainer_destroy(l.trainer);
    model_close(l.model);
}

/* The second step changes some of the first's rows, and one of those is removed. */
static learner before_the_commit(const char *path, uint64_t *old_state) {
    error err;
    bool found;
    database_remove(path);
    learner l = learner_of(new_model(config, path, CACHE));
    learn_ids(l.trainer, l.model, 0, 100, 1);
    *old_state = commit_and_fingerprint(l.trainer, l.model);
    learn_ids(l.trainer, l.model, 51, ROWS, 2);
    assert_ok(trainer_forget(l.trainer, (row_key){7, 0}, &found, &err) && found);
    return l;
}

static void limit_files(rlim_t bytes) {
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &limit), 0);
    limit.rlim_cur = bytes < limit.rlim_max ? bytes : limit.rlim_max;
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
}

static bool commit_within(learner l, rlim_t bytes) {
    error err;
    limit_files(bytes);
    bool ok = trainer_commit(l.trainer, &err);
    limit_files(RLIM_INFINITY);
    return ok;
}

static size_t file_size(const char *path) {
    struct stat facts;
    assert_int_equal(stat(path, &facts), 0);
    return (size_t)facts.st_size;
}

static uint64_t segments_in(const model *m) {
    error err;
    uint64_t count = 0;
    transaction t = {0};
    assert_ok(transaction_read(&t, m->store->db, &err) &&
              table_count(&t, m->store->segments, &count, &err));
    transaction_end(&t);
    return count;
}

/* What an unfinished commit has written is ignored, and the next commit deletes it. */
TEST(wherever_the_disk_ends_the_store_opens_at_one_step_or_the_other) {
    path_buffer path = scratch_path(state, "model.mdb");
    uint64_t old_state, not_begun = 0, half_done = 0;
    learner l = before_the_commit(path.text, &old_state);
    uint64_t new_state = commit_and_fingerprint(l.trainer, l.model);
    assert_true(file_size(path.text) > run_bytes_at_once(l.model->store));
    learner_close(l);
    signal(SIGXFSZ, SIG_IGN);
    bool done = false;
    for (rlim_t limit = LIMIT_STEP; !done; limit += LIMIT_STEP) {
        l = before_the_commit(path.text, &old_state);
        uint64_t old_segments = segments_in(l.model);
        done = commit_within(l, limit);
        learner_close(l);
        limit_files(limit);
        l = learner_of(open_model(path.text, ROOMY));
        limit_files(RLIM_INFINITY);
        not_begun += !done && segments_in(l.model) == old_segments;
        half_done += !done && segments_in(l.model) > old_segments;
        assert_true(commit_and_fingerprint(l.trainer, l.model) == (done ? new_state : old_state));
        assert_true(done || segments_in(l.model) == old_segments);
        learner_close(l);
    }
    assert_true(not_begun > 0 && half_done > 0);
}

TEST(a_commit_that_is_tried_again_needs_no_more_room_than_at_first) {
    error err;
    path_buffer path = scratch_path(state, "model.mdb");
    uint64_t old_state;
    learner l = before_the_commit(path.text, &old_state);
    model_commit commit;
    assert_ok(trainer_begin_commit(l.trainer, &commit, &err) &&
              model_write_commit(l.model, &commit, &err));
    size_t needed = file_size(path.text);
    uint64_t new_state = commit_and_fingerprint(l.trainer, l.model);
    learner_close(l);
    signal(SIGXFSZ, SIG_IGN);
    l = before_the_commit(path.text, &old_state);
    assert_ok(trainer_begin_commit(l.trainer, &commit, &err));
    limit_files(needed - (1 << 20));
    bool fitted = model_write_commit(l.model, &commit, &err);
    limit_files(needed + (1 << 20));
    bool fits = !fitted && model_write_commit(l.model, &commit, &err);
    limit_files(RLIM_INFINITY);
    assert_ok(fits);
    assert_true(commit_and_fingerprint(l.trainer, l.model) == new_state);
    learner_close(l);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_commit_that_is_tried_again_needs_no_more_room_than_at_first),
        scratch_test(wherever_the_disk_ends_the_store_opens_at_one_step_or_the_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
