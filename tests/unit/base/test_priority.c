/* Priorities. */
#include "base/threads/priority.h"
#include "tests/unit/check.h"

#include <sys/resource.h>

static int own_niceness(void) {
    return getpriority(PRIO_PROCESS, 0);
}

static int nicer_by(int steps) {
    return own_niceness() + steps < 19 ? own_niceness() + steps : 19;
}

static bool run_at(priority level, priority_work *work, void *context, error *err) {
    priority_runner *runner = priority_runner_start("runner", level, err);
    bool ok = runner && priority_runner_run(runner, work, context, err);
    priority_runner_stop(runner);
    return ok;
}

static bool note_niceness(void *context, error *err) {
    (void)err;
    *(int *)context = own_niceness();
    return true;
}

static bool ask_for_low_twice(void *context, error *err) {
    priority_lower(PRIORITY_LOW);
    return run_at(PRIORITY_LOW, note_niceness, context, err);
}

static bool refuse(void *context, error *err) {
    return fail(err, ERROR_INVALID, "%s", (const char *)context);
}

static void work_runs_lower_and_the_caller_does_not(void **state) {
    (void)state;
    error err;
    int before = own_niceness(), low = 0, lowest = 0;
    assert_ok(run_at(PRIORITY_LOW, note_niceness, &low, &err));
    assert_ok(run_at(PRIORITY_LOWEST, note_niceness, &lowest, &err));
    assert_int_equal(low, nicer_by(10));
    assert_int_equal(lowest, nicer_by(19));
    assert_int_equal(own_niceness(), before);
}

static void asking_again_neither_lowers_nor_raises(void **state) {
    (void)state;
    error err;
    int found = 0;
    assert_ok(run_at(PRIORITY_LOW, ask_for_low_twice, &found, &err));
    assert_int_equal(found, nicer_by(10));
    assert_ok(run_at(PRIORITY_LOWEST, ask_for_low_twice, &found, &err));
    assert_int_equal(found, nicer_by(19));
}

static void a_failure_reaches_the_caller(void **state) {
    (void)state;
    error err;
    assert_false(run_at(PRIORITY_LOW, refuse, "not today", &err));
    assert_int_equal(err.kind, ERROR_INVALID);
    assert_string_equal(err.message, "not today");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(work_runs_lower_and_the_caller_does_not),
        cmocka_unit_test(asking_again_neither_lowers_nor_raises),
        cmocka_unit_test(a_failure_reaches_the_caller),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
