/* A commit of very many rows takes many transactions, and is all or nothing all the same. */
#include "cache/pending_rows.h"
#include "model/checkpoint/checkpoint.h"
#include "tests/unit/model/fixture.h"
#include "tests/unit/scratch.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum { ROWS = LEAST_ROWS_OF_A_LARGE_COMMIT + 3000, CACHE = 32 << 20, LIMIT_STEP = 500 << 10 };

static const char config[] =
    "features: [{name: id, type: ids}]\nmodel: {type: wide_deep, hidden: []}";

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

static uint64_t pending_in(const model *m) {
    error err;
    uint64_t count = 0;
    transaction t = {0};
    assert_ok(transaction_read(&t, row_store_database(m->store), &err) &&
              pending_rows_count(m->store, &t, &count, &err));
    transaction_end(&t);
    return count;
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

/* It serves without room to write, and cannot be saved until a commit has finished the work. */
static void assert_serves_the_pending_rows(learner l, void **state) {
    error err;
    manifest saved;
    assert_int_equal(unknown_among(l.model, 0, 51 + ROWS), 1);
    assert_true(trainer_needs_commit(l.trainer));
    assert_fails_with(
        checkpoint_save(l.model->store, scratch_path(state, "saved").text, &saved, &err),
        "a commit is under way");
    manifest_free(&saved);
}

TEST(wherever_the_disk_ends_the_store_opens_at_one_step_or_the_other) {
    path_buffer path = scratch_path(state, "model.mdb");
    uint64_t old_state, not_begun = 0, half_done = 0;
    learner l = before_the_commit(path.text, &old_state);
    uint64_t new_state = commit_and_fingerprint(l.trainer, l.model);
    learner_close(l);
    signal(SIGXFSZ, SIG_IGN);
    bool done = false;
    for (rlim_t limit = LIMIT_STEP; !done; limit += LIMIT_STEP) {
        l = before_the_commit(path.text, &old_state);
        done = commit_within(l, limit);
        learner_close(l);
        limit_files(limit);
        l = learner_of(open_model(path.text, ROOMY));
        limit_files(RLIM_INFINITY);
        bool pending = pending_in(l.model) > 0;
        if (pending)
            assert_serves_the_pending_rows(l, state);
        assert_true(commit_and_fingerprint(l.trainer, l.model) ==
                    (done || pending ? new_state : old_state));
        assert_int_equal(pending_in(l.model), 0);
        not_begun += !done && !pending;
        half_done += pending;
        learner_close(l);
    }
    assert_true(not_begun > 0 && half_done > 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(wherever_the_disk_ends_the_store_opens_at_one_step_or_the_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
