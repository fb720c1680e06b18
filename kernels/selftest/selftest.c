#include "kernels/selftest/selftest.h"

#include "kernels/selftest/trial.h"

static const case_list *const lists[] = {
    &gemm_cases,     &copy_rows_cases,  &gather_sum_cases, &pair_dot_cases,
    &map_cases,      &column_sum_cases, &normalize_cases,  &logloss_cases,
    &optimize_cases, &key_cases,        &perceptron_cases, &graph_cases,
};

/* The last lists are for cards alone. */
enum { COMMON_LISTS = COUNT_OF(lists) - 3 };

static size_t list_count_for(const backend *subject) {
    return subject->card ? COUNT_OF(lists) : COMMON_LISTS;
}

/* Products have a case for each precision that a model may train in. */
static unsigned quick_count(const case_list *list) {
    return list == &gemm_cases ? 3 : 1;
}

static bool run_case(trial *t, const case_list *list, unsigned index) {
    trial_begin(t, index);
    list->queue(t, index);
    return trial_finish(t);
}

static bool run_list(trial *subject, trial *reference, const case_list *list,
                     selftest_result *result, error *err) {
    for (unsigned i = 0; i < result->cases; i++)
        if (!run_case(reference, list, i) || !run_case(subject, list, i) ||
            !trial_compare(subject, reference, &result->worst_error, err))
            return fail_at(err, "%s, case \"%s\"", list->operation, reference->name);
    return true;
}

static bool run_lists(const backend *subject, const backend *reference, bool is_quick,
                      selftest_listener *listener, void *context, error *err) {
    trial tested = {0}, trusted = {0};
    bool ok = trial_open(&tested, subject, err) && trial_open(&trusted, reference, err);
    for (size_t i = 0; ok && i < list_count_for(subject); i++) {
        selftest_result result = {lists[i]->operation,
                                  is_quick ? quick_count(lists[i]) : lists[i]->count, 0.0};
        ok = run_list(&tested, &trusted, lists[i], &result, err);
        if (ok && listener)
            listener(context, &result);
    }
    trial_close(&tested);
    trial_close(&trusted);
    return ok;
}

bool selftest_operations(const backend *subject, const backend *reference,
                         selftest_listener *listener, void *context, error *err) {
    return run_lists(subject, reference, false, listener, context, err);
}

bool selftest_quick(const backend *subject, const backend *reference, error *err) {
    return run_lists(subject, reference, true, NULL, NULL, err);
}
