#include "model/features/derived_ids.h"
#include "model/features/encoder_internal.h"

#include <inttypes.h>

/* A context column is repeated for every row, so a small message can stand for very many ids. */
enum { MOST_IDS_IN_A_BLOCK = 1 << 25 };

bool encoder_reserve(encoder *e, size_t rows, size_t more_ids, batch *out, error *err) {
    e->ids_reserved += more_ids;
    if (e->ids_reserved > MOST_IDS_IN_A_BLOCK)
        return fail(err, ERROR_INVALID, "the rows hold %zu ids, context included; the limit is %d",
                    e->ids_reserved, MOST_IDS_IN_A_BLOCK);
    return batch_reserve(out, rows, e->ids_reserved, err);
}

/* A cross is reckoned at one id a row, and reserves any more itself. */
static bool reserve_block(encoder *e, uint32_t rows, batch *out, error *err) {
    size_t ids = 0;
    for (size_t i = 0; i < e->settings->fields.count; i++) {
        const feature_settings *f = e->settings->fields.items[i];
        const column *c = source_of(&e->sources, f)->column;
        if (f->bucket_of)
            ids += (size_t)MOST_BUCKET_IDS * rows;
        else
            ids += f->type == FEATURE_CROSS ? rows : !c ? 0 : c->count * (c->shared ? rows : 1);
    }
    e->ids_reserved = 0;
    return encoder_reserve(e, rows, ids, out, err);
}

bool encoder_fail_in_row(const columns *input, uint32_t row, const char *kind, const char *name,
                         error *err) {
    if (input->file)
        return fail_at(err, "%s:%" PRIu64 ": column %s", input->file, input->lines[row], name);
    return fail_at(err, "row %u: %s%s", row, kind, name);
}

/* Beyond it, a gradient's square is no longer a float. */
#define LARGEST_WEIGHT 1e9f

static bool encode_weight(const column *weights, uint32_t row, float *out, error *err) {
    if (!value_as_number(weights, row, out, err))
        return false;
    if (isnan(*out))
        *out = 1.0f;
    return (*out >= 0.0f && *out <= LARGEST_WEIGHT) ||
           fail(err, ERROR_INVALID, "%g is not a weight; use 0 to %g", *out, LARGEST_WEIGHT);
}

static bool encode_outcome(const encoder *e, const columns *input, uint32_t row, batch *out,
                           error *err) {
    const data_settings *names = &e->settings->data;
    float *label = &out->labels.items[out->rows + row];
    float *weight = &out->weights.items[out->rows + row];
    *label = 0.0f;
    *weight = 1.0f;
    if (input->labels && !value_as_label(input->labels, row, label, err))
        return encoder_fail_in_row(input, row, "", input->file ? names->label : "label", err);
    if (input->weights && !encode_weight(input->weights, row, weight, err))
        return encoder_fail_in_row(input, row, "",
                                   input->file ? input->weights->name.data : "weight", err);
    if (input->labels && *label == 0.0f && input->negative_sample_rate > 0)
        *weight = (float)(*weight / input->negative_sample_rate);
    return true;
}

static bool check_outcomes(const column *c, const char *name, uint32_t rows, error *err) {
    return !c || c->count == rows ||
           fail(err, ERROR_INVALID, "there are %zu %s for %u rows", c->count, name, rows);
}

static bool encode(encoder *e, const columns *input, bool may_share, batch *out, error *err) {
    out->shares_context = false;
    out->shared_fields = 0;
    if (!check_outcomes(input->labels, "labels", input->rows, err) ||
        !check_outcomes(input->weights, "weights", input->rows, err))
        return false;
    if (input->rows == 0 && input->feature_count == 0)
        return true;
    if (!sources_match(&e->sources, input, err) || !reserve_block(e, input->rows, out, err))
        return false;
    if (may_share && input->rows > 1)
        out->shares_context = sources_share_context(&e->sources, &out->shared_fields);
    for (uint32_t row = 0; row < input->rows; row++)
        if (!encode_outcome(e, input, row, out, err) || !encode_numbers(e, input, row, out, err) ||
            !encode_fields(e, input, row, out, err))
            return false;
    out->rows += input->rows;
    return true;
}

bool encoder_append(encoder *e, const columns *input, batch *out, error *err) {
    return encode(e, input, false, out, err);
}

bool encoder_take_request(encoder *e, const columns *input, batch *out, error *err) {
    out->rows = 0;
    return encode(e, input, true, out, err);
}

uint32_t encoder_missing_numbers(const encoder *e, const feature_settings *f, uint32_t rows) {
    const feature_source *s = source_of(&e->sources, f);
    return s->column && s->column->shared ? s->missing * rows : s->missing;
}

encoder *encoder_create(const model_settings *settings, feature_watcher watcher, error *err) {
    encoder *e = memory_zeroed(1, sizeof *e, err);
    if (!e)
        return NULL;
    e->settings = settings;
    if (sources_init(&e->sources, settings, watcher, err) && encoder_prepare_numbers(e, err))
        return e;
    encoder_destroy(e);
    return NULL;
}

void encoder_destroy(encoder *e) {
    if (e)
        sources_free(&e->sources);
    free(e);
}
