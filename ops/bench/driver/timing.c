#include "ops/bench/driver/timing.h"

#include "base/clock.h"
#include "base/sort/doubles.h"
#include "model/features/wire_columns.h"
#include "protos/message.h"

#include <time.h>

typedef struct {
    bool (*prepare)(timed_model *t, span bytes, columns *input, timing *result, error *err);
    bool (*encode)(encoder *e, const columns *input, batch *out, error *err);
    bool (*compute)(timed_model *t, const float **scores, error *err);
} activity;

void timed_model_free(timed_model *t) {
    scorer_destroy(t->scorer);
    trainer_destroy(t->trainer);
    encoder_destroy(t->encoder);
    batch_free(&t->examples);
    arena_free(&t->memory);
    card_answer_free(&t->answer);
}

bool timed_model_need_encoder(timed_model *t, error *err) {
    if (t->encoder)
        return true;
    t->examples = batch_empty(t->model->settings);
    t->encoder = encoder_create(t->model->settings, (feature_observer){0}, err);
    return t->encoder != NULL;
}

bool request_columns(span bytes, arena *memory, columns *input, error *err) {
    const void *request =
        message_unpack(&clickd__v1__predict_request__descriptor, bytes, memory, err);
    return request && columns_from_request(request, memory, input, err);
}

bool write_scores(FILE *file, const float *scores, size_t count, error *err) {
    return !file || fwrite(scores, sizeof *scores, count, file) == count ||
           fail_errno(err, "cannot write its scores");
}

double sort_for_median(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare_doubles);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static bool prepare_request(timed_model *t, span bytes, columns *input, timing *result,
                            error *err) {
    (void)result;
    return request_columns(bytes, &t->memory, input, err);
}

bool timed_model_score(timed_model *t, const float **scores, error *err) {
    scoring result;
    if (!scorer_score(t->scorer, &t->examples, &result, err))
        return false;
    scorer_offer(t->scorer);
    *scores = result.scores;
    return scores_are_finite(result.scores, t->examples.count, err);
}

static bool prepare_feedback(timed_model *t, span bytes, columns *input, timing *result,
                             error *err) {
    if (trainer_needs_commit(t->trainer) && !time_commit(t, result, err))
        return false;
    const void *feedback =
        message_unpack(&clickd__v1__feedback__descriptor, bytes, &t->memory, err);
    return feedback && columns_from_feedback(feedback, &t->memory, input, err) &&
           card_answer_give(&t->answer, t->model, input, err);
}

static bool learn(timed_model *t, const float **scores, error *err) {
    step_result result;
    if (!trainer_step(t->trainer, &t->examples, 0, &result, err))
        return false;
    *scores = result.scores;
    return result.is_finite || fail(err, ERROR_FAILED, "the step's results were not finite");
}

static double thread_cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static bool time_message(timed_model *t, activity a, const message_range *range, size_t number,
                         double *seconds, double *cpu_seconds, timing *result, error *err) {
    span bytes;
    columns input;
    const float *scores;
    arena_reset(&t->memory);
    if (!message_file_read(range->file, number, &t->memory, &bytes, err) ||
        !a.prepare(t, bytes, &input, result, err))
        return false;
    if (input.count == 0)
        return fail(err, ERROR_INVALID, "it has no rows");
    double cpu_start = thread_cpu_seconds(), start = clock_seconds();
    t->examples.count = 0;
    if (!a.encode(t->encoder, &input, &t->examples, err) || !a.compute(t, &scores, err))
        return false;
    *seconds = clock_seconds() - start;
    *cpu_seconds = thread_cpu_seconds() - cpu_start;
    result->seconds += *seconds;
    result->examples += input.count;
    return write_scores(range->scores, scores, input.count, err);
}

static bool time_range(timed_model *t, activity a, message_range range, timing *result,
                       error *err) {
    double *each =
        timed_model_need_encoder(t, err) ? memory_zeroed(2 * range.count, sizeof *each, err) : NULL;
    bool ok = each != NULL;
    for (size_t i = 0; ok && i < range.count; i++)
        ok = time_message(t, a, &range, range.first + i, &each[i], &each[range.count + i], result,
                          err) ||
             fail_at(err, "%s: message %zu", range.file->path.text, range.first + i);
    if (ok) {
        result->median_seconds = sort_for_median(each, range.count);
        result->median_cpu_seconds = sort_for_median(each + range.count, range.count);
    }
    free(each);
    return ok;
}

bool time_scoring(timed_model *t, message_range range, timing *result, error *err) {
    if (!t->scorer)
        t->scorer = scorer_create(t->model, t->threads, err);
    return t->scorer &&
           time_range(t, (activity){prepare_request, encoder_take_request, timed_model_score},
                      range, result, err);
}

bool time_learning(timed_model *t, message_range range, timing *result, error *err) {
    if (!t->trainer)
        t->trainer = trainer_create(t->model, t->threads, err);
    if (!t->trainer)
        return false;
    trainer_want_scores(t->trainer, range.scores != NULL);
    return time_range(t, (activity){prepare_feedback, encoder_append, learn}, range, result, err);
}

bool time_commit(timed_model *t, timing *result, error *err) {
    if (!t->trainer)
        return fail(err, ERROR_USAGE, "nothing has been learned");
    double start = clock_seconds();
    if (!trainer_commit(t->trainer, err))
        return false;
    result->commit_seconds += clock_seconds() - start;
    result->commits++;
    return true;
}
