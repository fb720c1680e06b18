/* The thread pool. The counters are plain, so a thread sanitizer checks its ordering too. */
#include "base/threads/thread_pool.h"
#include "tests/unit/check.h"
#include "tests/unit/other_threads.h"

#include <stdatomic.h>
#include <unistd.h>

enum { MOST_PARTS = 1000 };

static thread_pool *new_pool(unsigned threads) {
    error err;
    thread_pool *pool = thread_pool_create(threads, &err);
    assert_ok(pool);
    return pool;
}

static void count_part(const void *job, size_t part) {
    (*(unsigned *const *)job)[part]++;
}

static void check_job(thread_pool *pool, size_t parts) {
    unsigned runs[MOST_PARTS + 1], *job = runs;
    memset(runs, 0, (parts + 1) * sizeof *runs);
    thread_pool_run(pool, parts, count_part, &job);
    for (size_t part = 0; part <= parts; part++)
        assert_int_equal(runs[part], part < parts);
}

TEST(every_part_runs_once_on_any_number_of_threads) {
    for (unsigned threads = 1; threads <= 5; threads++) {
        thread_pool *pool = new_pool(threads);
        check_job(pool, 0);
        check_job(pool, 1);
        check_job(pool, MOST_PARTS);
        thread_pool_destroy(pool);
    }
}

TEST(many_short_jobs_do_not_run_into_each_other) {
    thread_pool *pool = new_pool(3);
    for (size_t job = 0; job < 100000; job++)
        check_job(pool, job % 7);
    thread_pool_destroy(pool);
}

typedef struct {
    atomic_uint arrived, left;
} meeting;

/* Ends only if three parts run at once. */
static void meet(const void *job, size_t part) {
    meeting *m = *(meeting *const *)job;
    atomic_fetch_add(&m->arrived, 1);
    while (atomic_load(&m->arrived) < 3)
        usleep(100);
    usleep((2 - (unsigned)part) * 2000); /* the caller tends to have the last part */
    atomic_fetch_add(&m->left, 1);
}

TEST(idle_helpers_join_the_next_job_and_are_waited_for) {
    thread_pool *pool = new_pool(3);
    for (int round = 0; round < 5; round++) {
        await_other_threads_asleep();
        meeting m = {0}, *job = &m;
        thread_pool_run(pool, 3, meet, &job);
        assert_int_equal(atomic_load(&m.left), 3);
    }
    thread_pool_destroy(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_part_runs_once_on_any_number_of_threads),
        cmocka_unit_test(many_short_jobs_do_not_run_into_each_other),
        cmocka_unit_test(idle_helpers_join_the_next_job_and_are_waited_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
