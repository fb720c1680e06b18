#include "model/training/step.h"

#include "model/network/initial_values.h"

#include <assert.h>

/* The gradients are cleared, and their squares summed, as one matrix of this many columns. */
enum { GRADIENT_COLUMNS = 1024 };

enum { USUAL_RUNNING_MEMORY = 32, LONGEST_RUNNING_MEMORY = 1 << 16 };

void step_memory_free(step_memory *memory, const backend *device) {
    transfer_free(&memory->new_rows, device);
    device_buffer_free(&memory->gradients, device);
    device_buffer_free(&memory->trained, device);
    free(memory->judged_scores.items);
}

static size_t dense_gradient_rows(const pass *p) {
    return divide_up(p->network->weight_count, GRADIENT_COLUMNS);
}

static uint32_t gradient_rows(const pass *p) {
    size_t table_floats = (size_t)p->key_count * row_weight_count(p->network->settings);
    return (uint32_t)(dense_gradient_rows(p) + divide_up(table_floats, GRADIENT_COLUMNS));
}

/* Two more rows hold the sums of squares. The batch's first pass overwrites the dense gradient, so
 * only the last row of that is cleared. A rank that starts within the batch `clears_all`. */
static bool place_gradients(step *s, bool clears_all, error *err) {
    pass *p = &s->work->pass;
    size_t rows = gradient_rows(p), dense_rows = dense_gradient_rows(p);
    if (!device_buffer_reserve(&s->memory->gradients, p->stream,
                               (rows + 2) * GRADIENT_COLUMNS * sizeof(float), err))
        return false;
    p->dense_gradient = s->memory->gradients.data;
    p->table_gradient = p->dense_gradient + dense_rows * GRADIENT_COLUMNS;
    size_t kept_rows = clears_all ? 0 : dense_rows - 1;
    p->device->map(p->stream, &(map_args){.rule.kind = MAP_ZERO,
                                          .out = p->dense_gradient + kept_rows * GRADIENT_COLUMNS,
                                          .out_stride = GRADIENT_COLUMNS,
                                          .rows = (uint32_t)(rows - kept_rows),
                                          .columns = GRADIENT_COLUMNS});
    return true;
}

static void copy_floats(const step *s, const float *source, float *out, size_t count) {
    if (count > 0)
        s->work->pass.device->copy_rows(
            s->work->stream,
            &(copy_rows_args){.source = source, .out = out, .count = 1, .width = (uint32_t)count});
}

static const float *constant_at(const step *s, size_t place) {
    return (const float *)s->work->constants.device + place;
}

/* The statistics start as they were, but for the numbers' scales, which the host has worked out. */
static void prepare_results(step *s) {
    workspace *w = s->work;
    const pass *p = &w->pass;
    const network *n = p->network;
    size_t scales = number_scale_floats(n), first = n->floats - n->statistic_floats;
    assert(s->next != w->weights && (scales == 0 || n->number_scales->offset == first));
    *(uint32_t *)w->not_finite.host = 0;
    if (!p->device->shares_host_memory)
        p->device->upload(w->stream, w->not_finite.device, w->not_finite.host, sizeof(uint32_t));
    copy_floats(s, constant_at(s, INTERCEPT_SHIFTS), s->next->values + first, scales);
    copy_floats(s, w->weights->values + first + scales, s->next->values + first + scales,
                n->statistic_floats - scales);
}

static bool averages(const step *s) {
    return s->settings->train.average;
}

/* Adds `count` of the constants, from `first` on, to the intercept and then to its lead. */
static void shift_intercept(const step *s, float *values, size_t first, uint32_t count) {
    const pass *p = &s->work->pass;
    p->device->map(p->stream, &(map_args){.rule.kind = MAP_COPY,
                                          .in = {{constant_at(s, first), .stride = 1}},
                                          .out = values + p->network->intercept->offset,
                                          .out_stride = network_leads(p->network),
                                          .rows = count,
                                          .columns = 1,
                                          .accumulate = true});
}

static bool find_trained_weights(step *s, error *err) {
    const pass *p = &s->work->pass;
    const float *served = p->weights->values;
    size_t count = p->network->weight_count;
    if (!device_buffer_reserve(&s->memory->trained, p->stream, count * sizeof(float), err))
        return false;
    p->device->map(p->stream, &(map_args){.rule.kind = MAP_ADD,
                                          .in = {{served, .stride = 0},
                                                 {served + network_leads(p->network), .stride = 0}},
                                          .out = s->memory->trained.data,
                                          .rows = 1,
                                          .columns = (uint32_t)count});
    if (s->pace->averaging.base_shift != 0)
        shift_intercept(s, s->memory->trained.data, SHIFT_TRAINED, 1);
    return true;
}

static bool trains_as_it_scores(const step *s) {
    return !averages(s) && s->precision == s->work->precision && s->settings->model.dropout == 0 &&
           !s->work->pass.network->normalizes;
}

/* Scores in training's precision correct the intercept, since scoring's must change no step. */
static bool judges_apart(const step *s) {
    return averages(s) && s->precision != s->work->precision;
}

static bool scores_apart(const step *s) {
    return (s->wants_scores && !trains_as_it_scores(s)) || (averages(s) && !judges_apart(s));
}

static mirrored training_logits(const step *s) {
    return scores_apart(s) ? s->work->training_logits : s->work->logits;
}

static mirrored judged_logits(const step *s) {
    return judges_apart(s) ? s->work->judged_logits : s->work->logits;
}

/* The running statistics serve the averaged weights, so they are averaged over the same steps. On
 * ranks they are those of the leader's groups. */
static float running_memory(const step *s) {
    const team *ranks = s->work->shards.ranks;
    if (!averages(s))
        return USUAL_RUNNING_MEMORY;
    size_t groups = divide_up(s->pace->examples,
                              (size_t)s->settings->model.norm_group * (ranks ? ranks->size : 1));
    double rate = -expm1(-s->pace->averaging.speed); /* 0 until a pace has evidence */
    return (float)(rate > 0 ? fmin((double)groups / rate, LONGEST_RUNNING_MEMORY)
                            : LONGEST_RUNNING_MEMORY);
}

static void learn_part(step *s) {
    workspace *w = s->work;
    pass *p = &w->pass;
    if (scores_apart(s))
        workspace_score_part(w, w->precision, w->logits);
    if (judges_apart(s))
        workspace_score_part(w, s->precision, w->judged_logits);
    p->mode = (pass_mode){.training = true,
                          .precision = s->precision,
                          .trained = averages(s) ? s->memory->trained.data : NULL,
                          .drop_rate = (float)s->settings->model.dropout,
                          .drop_seed = hash_at(s->settings->train.seed, s->next->step),
                          .next_values = s->next->values,
                          .running_memory = running_memory(s),
                          .not_finite = w->not_finite.device};
    p->values[TENSOR_LOGIT] = (float *)training_logits(s).device + p->first_example;
    pass_forward(p);
    p->device->logloss(
        w->stream, &(logloss_args){.logits = p->values[TENSOR_LOGIT],
                                   .labels = (float *)w->labels.device + p->first_example,
                                   .weights = (float *)w->example_weights.device + p->first_example,
                                   .scale = (float)s->loss_scale / (float)s->pace->full_size,
                                   .gradient = p->gradients[TENSOR_LOGIT],
                                   .count = p->sets[EXAMPLES].count});
    pass_backward(p);
}

static bool compute_gradients(step *s, const batch *b, error *err) {
    batch_part part = first_micro_batch(s->settings, b, s->work->shards.ranks, &s->work->pass);
    s->work->given =
        (step_inputs){s->pace->counted.items, s->pace->constants.items, s->pace->constants.count};
    if (!workspace_begin(s->work, &part, err) || !place_gradients(s, part.first > 0, err) ||
        (averages(s) && !find_trained_weights(s, err)))
        return false;
    prepare_results(s);
    if (part.count > 0)
        learn_part(s);
    while (next_micro_batch(&part)) {
        if (!workspace_move_on(s->work, &part, err))
            return false;
        learn_part(s);
    }
    return true;
}

typedef struct {
    const step *step;
    const uint32_t *positions; /* among the batch's keys */
    float *rows;
} new_rows;

static void start_rows(const void *context, size_t begin, size_t end) {
    const new_rows *n = context;
    const workspace *w = n->step->work;
    for (size_t i = begin; i < end; i++)
        initial_row(n->step->settings, w->index.keys.items[n->positions[i]],
                    n->rows + i * w->pass.table_row_stride);
}

/* The passes read a new id as zeros, as serving did. Only now does it get its starting values. */
static bool create_new_rows(step *s, error *err) {
    workspace *w = s->work;
    uint32_t count = workspace_new_keys(w);
    size_t floats = w->pass.table_row_stride;
    if (count == 0)
        return true;
    if (!transfer_begin(&s->memory->new_rows, w->stream,
                        transfer_room(count) + transfer_room(count * floats), err))
        return false;
    mirrored positions = transfer_take(&s->memory->new_rows, count);
    mirrored rows = transfer_take(&s->memory->new_rows, count * floats);
    for (uint32_t i = w->own_keys.first, made = 0; made < count; i++) {
        ((uint32_t *)positions.host)[made] = i;
        made += !w->found.items[i];
    }
    stream_split(w->stream, count, 4 * floats, start_rows,
                 &(new_rows){s, positions.host, rows.host});
    transfer_upload(&s->memory->new_rows, w->stream);
    w->pass.device->copy_rows(w->stream, &(copy_rows_args){.source = rows.device,
                                                           .source_stride = floats,
                                                           .out = w->rows.data,
                                                           .out_stride = floats,
                                                           .to = positions.device,
                                                           .count = count,
                                                           .width = (uint32_t)floats});
    return true;
}

static float *total_of_squares(const pass *p) {
    return p->dense_gradient + (size_t)(gradient_rows(p) + 1) * GRADIENT_COLUMNS;
}

static void sum_squares(const pass *p) {
    float *total = total_of_squares(p), *by_column = total - GRADIENT_COLUMNS;
    p->device->column_sum(
        p->stream, &(column_sum_args){p->dense_gradient, p->dense_gradient, GRADIENT_COLUMNS,
                                      by_column, gradient_rows(p), .columns = GRADIENT_COLUMNS});
    p->device->column_sum(p->stream, &(column_sum_args){by_column, .stride = 1, .out = total,
                                                        .rows = GRADIENT_COLUMNS, .columns = 1});
}

/* The running statistics are those of the leader's examples. */
static bool join_ranks(step *s, error *err) {
    sharding *shards = &s->work->shards;
    const pass *p = &s->work->pass;
    const network *n = p->network;
    size_t width = row_weight_count(s->settings), statistics = n->statistic_floats;
    double squares = 0, *wanted = s->settings->train.clip_norm > 0 ? &squares : NULL;
    key_matrix gradients = {p->device, p->table_gradient, width, width};
    return sharding_return_gradients(shards, gradients, wanted, err) &&
           sharding_sum(shards, p->device, p->dense_gradient, n->weight_count, wanted, err) &&
           (!wanted || sharding_set(shards, p->device, total_of_squares(p), (float)squares, err)) &&
           (statistics == 0 ||
            sharding_take_leaders(shards, p->device, s->next->values + n->floats - statistics,
                                  statistics, err));
}

static bool complete_gradients(step *s, error *err) {
    if (s->work->shards.ranks)
        return join_ranks(s, err);
    if (s->settings->train.clip_norm > 0)
        sum_squares(&s->work->pass);
    return true;
}

static void optimize(step *s) {
    workspace *w = s->work;
    const pass *p = &w->pass;
    const train_settings *train = &s->settings->train;
    optimize_args args = {
        .rule = optimizer_rule_at(&train->optimizer, train, s->pace->time, s->loss_scale),
        .in = w->weights->values,
        .gradient = p->dense_gradient,
        .out = s->next->values,
        .rows = 1,
        .width = (uint32_t)p->network->weight_count,
        .squares = train->clip_norm > 0 ? total_of_squares(p) : NULL,
        .not_finite = w->not_finite.device,
        .averaged = true};
    args.rule.average_rate = s->pace->averaging.rate;
    args.rule.rate *= (float)s->pace->averaging.lr_share;
    p->device->optimize(w->stream, &args);
    if (averages(s))
        shift_intercept(s, s->next->values, SHIFT_SERVED, 2);
    /* A row moves only when its id comes, and as far for that as in a full batch. */
    step_time of_rows = {fmax(s->pace->time.end, 1), .share = 1};
    args.rule = optimizer_rule_at(&train->embedding_optimizer, train, of_rows, s->loss_scale);
    args.averaged = false;
    args.width = row_weight_count(s->settings);
    args.in = args.out = workspace_own_rows(w).device;
    args.gradient = p->table_gradient + (size_t)w->own_keys.first * args.width;
    args.rows = w->own_keys.count;
    p->device->optimize(w->stream, &args);
    dense_weights_pack(s->next, w->stream);
}

static bool all_finite(mirrored logits, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        if (!is_finite_float(((const float *)logits.host)[i]))
            return false;
    return true;
}

static step_outcome outcome_of(const step *s, uint32_t examples) {
    if (scores_apart(s) && !all_finite(s->work->logits, examples))
        return STEP_SCORES_OVERFLOW;
    if (!all_finite(training_logits(s), examples) ||
        (judges_apart(s) && !all_finite(s->work->judged_logits, examples)))
        return STEP_FORWARD_OVERFLOWS;
    return *(const uint32_t *)s->work->not_finite.host ? STEP_UPDATE_OVERFLOWS : STEP_FINITE;
}

/* Shares each rank's overflows, so that all ranks apply the step or none does. */
static bool pool_outcome(step *s, error *err) {
    workspace *w = s->work;
    uint64_t faults = *(uint32_t *)w->not_finite.host;
    bool ok =
        (!scores_apart(s) || sharding_pool_examples(&w->shards, w->training_logits.host, err)) &&
        (!judges_apart(s) || sharding_pool_examples(&w->shards, w->judged_logits.host, err)) &&
        team_total(w->shards.ranks, &faults, err);
    *(uint32_t *)w->not_finite.host = faults > 0;
    return ok;
}

static bool keep_judged_scores(step *s, uint32_t examples, error *err) {
    const float *logits = judged_logits(s).host;
    if (!array_reserve(&s->memory->judged_scores, examples, err))
        return false;
    for (uint32_t i = 0; i < examples; i++)
        s->memory->judged_scores.items[i] = sigmoid(logits[i]);
    return true;
}

bool step_compute(step *s, const batch *b, step_outcome *outcome, error *err) {
    bool ok = compute_gradients(s, b, err) && complete_gradients(s, err) && create_new_rows(s, err);
    if (ok)
        optimize(s);
    if (!workspace_finish(s->work, ok, err) || (s->work->shards.ranks && !pool_outcome(s, err)))
        return false;
    *outcome = outcome_of(s, b->count);
    return !averages(s) || keep_judged_scores(s, b->count, err);
}
