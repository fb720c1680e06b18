#include "model/features/encoder.h"

#include "model/features/derived_ids.h"
#include "model/features/values.h"

#include <inttypes.h>

/* Beyond these, a gradient's square is no longer a float. */
#define LARGEST_NUMBER 1e15f
#define LARGEST_WEIGHT 1e9f

/* A context column is repeated for every row, so a small message can stand for very many ids. */
enum { MOST_IDS_IN_A_BLOCK = 1 << 25, MOST_IDS_IN_A_CROSS = 1 << 14 };

enum { SMALL_COUNTS = 1024 };

struct encoder {
    const model_settings *settings;
    feature_sources sources;
    size_t ids_reserved;      /* for the block at hand */
    float logs[SMALL_COUNTS]; /* most numbers are small counts */
};

static bool reserve(encoder *e, size_t rows, size_t more_ids, batch *out, error *err) {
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
        ids += f->type == FEATURE_CROSS ? rows : !c ? 0 : c->count * (c->shared ? rows : 1);
    }
    e->ids_reserved = 0;
    return reserve(e, rows, ids, out, err);
}

/* Takes a row's values from its source: they are the `*count` before `s->next`. */
static bool take_values(feature_source *s, uint32_t row, const feature_settings *f, size_t *count,
                        error *err) {
    const column *c = s->column;
    *count = !c ? 0 : c->length_count > 0 ? c->lengths[c->shared ? 0 : row] : c->count > 0;
    s->next += *count;
    return *count <= 1 || feature_is_list(f) ||
           fail(err, ERROR_INVALID, "has %zu values; only the types ids and sequence take several",
                *count);
}

/* sign(x) ln(1 + |x|). In doubles the sum loses nothing that a float could hold, and this is
 * several times as fast as log1pf. */
static float signed_log(float x) {
    return fabsf(x) < 0x1p-26f ? x : copysignf((float)log(1.0 + fabsf(x)), x);
}

static float known_or_signed_log(const encoder *e, float x) {
    bool is_count = x >= 0.0f && x < SMALL_COUNTS && (float)(int)x == x;
    return is_count ? e->logs[(int)x] : signed_log(x);
}

/* NaN when it is missing. */
static bool take_number(feature_source *s, uint32_t row, const feature_settings *f, float *x,
                        error *err) {
    size_t count;
    *x = NAN;
    return take_values(s, row, f, &count, err) &&
           (count == 0 || value_as_number(s->column, s->next - 1, x, err));
}

static inline bool encode_number(const encoder *e, feature_source *s, uint32_t row,
                                 const feature_settings *f, float *out, error *err) {
    float x = s->numbers ? s->numbers[row] + 0.0f : 0.0f;
    if (!s->numbers || isinf(x)) {
        s->next = s->numbers ? row : s->next;
        if (!take_number(s, row, f, &x, err))
            return false;
    }
    if (isnan(x)) {
        x = 0.0f;
        s->missing++;
    }
    *out = f->factor * (f->transform == TRANSFORM_LOG ? known_or_signed_log(e, x) : x);
    return fabsf(*out) <= LARGEST_NUMBER ||
           fail(err, ERROR_INVALID, "%g is too large to learn from as it is; set transform: log",
                x);
}

/* From here on, `cell` is a field's bounds in the batch's ids: it starts at cell[0], and each new
 * id raises cell[1]. */

static bool encode_bucket(feature_source *s, uint32_t row, const feature_settings *f, uint64_t *ids,
                          uint32_t *cell, error *err) {
    float x;
    if (!take_number(s, row, f, &x, err))
        return false;
    if (!isnan(x))
        ids[cell[1]++] = bucket_id(f, x);
    return true;
}

static bool encode_ids(feature_source *s, uint32_t row, const feature_settings *f, uint64_t *ids,
                       uint32_t *cell, error *err) {
    size_t count;
    if (!take_values(s, row, f, &count, err))
        return false;
    for (size_t i = s->next - count; i < s->next; i++) {
        bool present;
        if (!value_as_id(s->column, i, &ids[cell[1]], &present, err))
            return false;
        cell[1] += present;
    }
    if (f->type == FEATURE_SEQUENCE && cell[1] - cell[0] > f->max_length) {
        memmove(ids + cell[0], ids + cell[1] - f->max_length, f->max_length * sizeof *ids);
        cell[1] = cell[0] + f->max_length;
    }
    return true;
}

/* Its parts come before it in the row. Each multiplies the ids so far, in place from the back. */
static bool encode_cross(encoder *e, const feature_settings *f, uint32_t row, uint32_t rows,
                         batch *out, uint32_t *cell, error *err) {
    const uint32_t *parts[MOST_CROSS_PARTS];
    double product = 1;
    for (size_t i = 0; i < f->of.count; i++) {
        parts[i] = batch_cell(out, out->rows + row, f->crossed[i]->place);
        product *= parts[i][1] - parts[i][0];
    }
    if (product > MOST_IDS_IN_A_CROSS)
        return fail(err, ERROR_INVALID, "crossing gives %.0f ids; the limit is %d", product,
                    MOST_IDS_IN_A_CROSS);
    if (product == 0)
        return true;
    size_t pooled = f->place < out->shared_fields ? rows : 1; /* so many times from this cell */
    if (product > 1 && !reserve(e, rows, ((size_t)product - 1) * pooled, out, err))
        return false;
    uint64_t *crossed = out->ids.items + cell[0];
    crossed[0] = EMPTY_CROSS;
    for (size_t i = 0, count = 1; i < f->of.count; i++) {
        const uint32_t *part = parts[i];
        size_t choices = part[1] - part[0];
        count *= choices;
        for (size_t at = count; at-- > 0;)
            crossed[at] = crossed_id(crossed[at / choices], out->ids.items[part[0] + at % choices]);
    }
    cell[1] += (uint32_t)product;
    return true;
}

/* A shared column is encoded for the first row, and copied from the row above after that. */
static bool repeats(const feature_source *s, uint32_t row) {
    return row > 0 && s->column && s->column->shared;
}

static bool encode_field(encoder *e, const feature_settings *f, uint32_t row, uint32_t rows,
                         batch *out, uint32_t *cell, error *err) {
    feature_source *s = source_of(&e->sources, f);
    cell[1] = cell[0];
    if (repeats(s, row)) {
        const uint32_t *above = cell - out->fields;
        for (uint32_t i = above[0]; i < above[1]; i++)
            out->ids.items[cell[1]++] = out->ids.items[i];
        return true;
    }
    bool ok = f->type == FEATURE_CROSS    ? encode_cross(e, f, row, rows, out, cell, err)
              : f->type == FEATURE_NUMBER ? encode_bucket(s, row, f, out->ids.items, cell, err)
                                          : encode_ids(s, row, f, out->ids.items, cell, err);
    uint32_t hash_size = e->settings->tables.items[f->table_number].hash_size;
    for (uint32_t i = cell[0]; hash_size > 0 && i < cell[1]; i++)
        out->ids.items[i] = hashed_id(out->ids.items[i], hash_size);
    return ok;
}

static bool fail_in_row(const columns *input, uint32_t row, const char *kind, const char *name,
                        error *err) {
    if (input->file)
        return fail_at(err, "%s:%" PRIu64 ": column %s", input->file, input->lines[row], name);
    return fail_at(err, "row %u: %s%s", row, kind, name);
}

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
        return fail_in_row(input, row, "", input->file ? names->label : "label", err);
    if (input->weights && !encode_weight(input->weights, row, weight, err))
        return fail_in_row(input, row, "", input->file ? input->weights->name.data : "weight", err);
    if (input->labels && *label == 0.0f && input->negative_sample_rate > 0)
        *weight = (float)(*weight / input->negative_sample_rate);
    return true;
}

static bool encode_numbers(encoder *e, const columns *input, uint32_t row, batch *out, error *err) {
    float *number = out->numbers.items + (size_t)(out->rows + row) * out->numbers_per_row;
    for (size_t i = 0; i < out->numbers_per_row; i++, number++) {
        const feature_settings *f = e->settings->numbers.items[i];
        feature_source *s = source_of(&e->sources, f);
        if (repeats(s, row))
            *number = *(number - out->numbers_per_row);
        else if (!encode_number(e, s, row, f, number, err))
            return fail_in_row(input, row, "feature ", f->name, err);
    }
    return true;
}

static bool encode_fields(encoder *e, const columns *input, uint32_t row, batch *out, error *err) {
    uint32_t *cell = out->offsets.items + (size_t)(out->rows + row) * out->fields;
    uint32_t end = cell[0], place = 0;
    for (; row > 0 && place < out->shared_fields; place++)
        cell[place + 1] = end;
    for (uint32_t fields = out->fields; place < fields; cell[++place] = end) {
        plain_ids plain = e->sources.plain[place];
        const token *text = plain.tokens ? &plain.tokens[row] : NULL;
        const feature_settings *f = e->settings->fields.items[place];
        if (plain.ids) {
            out->ids.items[end++] = (uint64_t)plain.ids[row];
        } else if (text && !text->is_float) {
            if (text->size > 0)
                out->ids.items[end++] = id_of_text((span){text->data, text->size});
        } else {
            if (text)
                source_of(&e->sources, f)->next = row;
            if (!encode_field(e, f, row, input->rows, out, cell + place, err))
                return fail_in_row(input, row, "feature ", f->name, err);
            end = cell[place + 1];
        }
    }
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

/* So that training refuses what no request could be scored with. */
static bool check_served_numbers(const encoder *e, error *err) {
    for (size_t i = 0; i < e->settings->features.count; i++) {
        const feature_settings *f = &e->settings->features.items[i];
        feature_source fixed = {.column = &e->sources.fixed[i].column};
        float x;
        if (f->serve_as && f->type == FEATURE_NUMBER &&
            !(feature_gives_ids(f) ? take_number(&fixed, 0, f, &x, err)
                                   : encode_number(e, &fixed, 0, f, &x, err))) {
            err->kind = ERROR_USAGE;
            return fail_at(err, "feature %s: serve_as", f->name);
        }
    }
    return true;
}

encoder *encoder_create(const model_settings *settings, feature_watcher watcher, error *err) {
    encoder *e = memory_zeroed(1, sizeof *e, err);
    if (!e)
        return NULL;
    e->settings = settings;
    for (size_t i = 0; i < SMALL_COUNTS; i++)
        e->logs[i] = signed_log((float)i);
    if (sources_init(&e->sources, settings, watcher, err) && check_served_numbers(e, err))
        return e;
    encoder_destroy(e);
    return NULL;
}

void encoder_destroy(encoder *e) {
    if (e)
        sources_free(&e->sources);
    free(e);
}
