/* The features that reach the network as ids: plain ones, lists, buckets and crosses. */
#include "model/features/derived_ids.h"
#include "model/features/encoder_internal.h"
#include "model/features/id_text.h"

#include <assert.h>

enum { MOST_IDS_IN_A_CROSS = 1 << 14 };

/* Pairs of vectors are multiplied, so far larger ones would overflow. */
#define LARGEST_ID_WEIGHT 1e9f

/* A smaller weight counts as 0, so that the reciprocal of a list's total is finite. */
#define SMALLEST_ID_WEIGHT 1e-30f

/* From here on, `cell` is a field's bounds in the batch's ids: it starts at cell[0], and each new
 * id raises cell[1]. */

static void encode_auto_buckets(const feature_settings *f, float x, uint64_t *ids, uint32_t *cell) {
    ids[cell[1]++] = isnan(x) ? MISSING_BUCKET : bucket_id(f, x);
    if (!isnan(x) && f->boundaries.count == 0)
        ids[cell[1]++] = coarse_bucket_id(x);
}

static bool encode_bucket(const encoder *e, feature_source *s, uint32_t example,
                          const feature_settings *f, uint64_t *ids, uint32_t *cell, error *err) {
    float x;
    if (f->bucket_of)
        encode_auto_buckets(f, s->numbers ? s->numbers[example] + 0.0f : s->number, ids, cell);
    else if (!take_number(e, s, example, f, &x, err))
        return false;
    else if (!isnan(x))
        ids[cell[1]++] = bucket_id(f, x);
    return true;
}

static bool check_id_weight(float weight, error *err) {
    return fabsf(weight) <= LARGEST_ID_WEIGHT ||
           fail(err, ERROR_INVALID, "an id's weight is %g; its size may be up to %g", weight,
                LARGEST_ID_WEIGHT);
}

static bool weigh_id(float weight, float *out, bool *present, error *err) {
    weight = isnan(weight) ? 1.0f : weight;
    *present = fabsf(weight) >= SMALLEST_ID_WEIGHT;
    *out = *present ? weight : 1.0f;
    return check_id_weight(weight, err);
}

/* False if the value needs value_as_id: it may be missing, a boolean or a spelt number. */
static inline bool take_plain_id(plain_ids plain, size_t index, uint64_t *id) {
    if (plain.ids)
        *id = (uint64_t)plain.ids[index];
    else if (plain.tokens[index].origin != TOKEN_TEXT ||
             !id_of_plain_text(token_text(plain.tokens[index]), id))
        return false;
    return !id_may_be_special(plain.rules, *id);
}

/* value_as_id, except that the request's own sentinel is missing too. */
static inline bool read_id(const encoder *e, const feature_source *s, size_t index,
                           id_sentinel sentinel, uint64_t *id, bool *present, error *err) {
    const column *c = s->column;
    plain_ids plain = plain_ids_of(c, rules_of(&e->sources, s));
    *present = (plain.ids || (plain.tokens && plain.tokens[index].size > 0)) &&
               take_plain_id(plain, index, id);
    bool ok = *present || value_as_id(plain.rules, c, index, id, present, err);
    *present = ok && *present && (!sentinel.is_set || *id != sentinel.id);
    return ok;
}

/* Whether a history that is scored with `f` has an id `age` places before its newest. */
static bool another_has_an_id(const encoder *e, const feature_settings *f, const columns *input,
                              uint32_t example, size_t age) {
    for (size_t place = 0; place < e->settings->fields.count; place++) {
        const feature_settings *other = e->settings->fields.items[place];
        const feature_source *s = source_of(&e->sources, other);
        if (!features_attend_together(f, other) || !s->column)
            continue;
        size_t length = column_length_at(s->column, example);
        size_t end = s->column->shared ? length : s->next + (place > f->place ? length : 0);
        uint64_t id;
        bool present;
        error ignored;
        if (age < length &&
            read_id(e, s, end - 1 - age, input->padding_id, &id, &present, &ignored) && present)
            return true;
    }
    return false;
}

static bool encode_ids(const encoder *e, const feature_settings *f, const columns *input,
                       uint32_t example, batch *out, uint32_t *cell, error *err) {
    feature_source *s = source_of(&e->sources, f);
    id_sentinel sentinel = sentinel_of(input, f);
    uint64_t *ids = out->ids.items;
    size_t count;
    if (!take_values(s, example, f, &count, err))
        return false;
    for (size_t i = s->next - count; i < s->next; i++) {
        bool present;
        if (!read_id(e, s, i, sentinel, &ids[cell[1]], &present, err))
            return false;
        if (!present && f->keeps_places && another_has_an_id(e, f, input, example, s->next - 1 - i))
            ids[cell[1]++] = GAP_ID;
        if (present && s->column->id_weights &&
            !weigh_id(s->column->id_weights[i], &out->id_weights.items[cell[1]], &present, err))
            return false;
        cell[1] += present;
    }
    if (f->type == FEATURE_SEQUENCE && cell[1] - cell[0] > f->max_length) {
        memmove(ids + cell[0], ids + cell[1] - f->max_length, f->max_length * sizeof *ids);
        cell[1] = cell[0] + f->max_length;
    }
    return true;
}

static bool weigh_cross(const uint32_t *const *parts, size_t part_count, batch *out,
                        const uint32_t *cell, error *err) {
    float *weights = out->id_weights.items;
    for (uint32_t at = cell[0]; at < cell[1]; at++) {
        double product = 1;
        for (size_t i = part_count, choice = at - cell[0]; i-- > 0;) {
            size_t choices = parts[i][1] - parts[i][0];
            product *= weights[parts[i][0] + choice % choices];
            choice /= choices;
        }
        weights[at] = fabs(product) < SMALLEST_ID_WEIGHT ? 0.0f : (float)product;
        if (!check_id_weight(weights[at], err))
            return false;
    }
    return true;
}

/* The parts of a cross are encoded before it. Each multiplies the ids so far, from the back. */
static bool encode_cross(encoder *e, const feature_settings *f, uint32_t example, uint32_t examples,
                         batch *out, uint32_t *cell, error *err) {
    const uint32_t *parts[MOST_CROSS_PARTS];
    double product = 1;
    for (size_t i = 0; i < f->of.count; i++) {
        assert(f->crossed[i]->place < f->place);
        parts[i] = batch_cell(out, out->count + example, f->crossed[i]->place);
        product *= parts[i][1] - parts[i][0];
    }
    if (product > MOST_IDS_IN_A_CROSS)
        return fail(err, ERROR_INVALID, "crossing gives %.0f ids; the limit is %d", product,
                    MOST_IDS_IN_A_CROSS);
    if (product == 0)
        return true;
    size_t pooled = f->place < out->shared_fields ? examples : 1; /* uses of this cell */
    if (product > 1 && !encoder_reserve(e, examples, ((size_t)product - 1) * pooled, out, err))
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
    return !out->has_id_weights || weigh_cross(parts, f->of.count, out, cell, err);
}

static bool encode_field(encoder *e, const feature_settings *f, const columns *input,
                         uint32_t example, batch *out, uint32_t *cell, error *err) {
    feature_source *s = source_of(&e->sources, f);
    cell[1] = cell[0];
    if (repeats(s, example) && !f->keeps_places) {
        const uint32_t *above = cell - out->fields;
        for (uint32_t i = above[0]; i < above[1]; i++, cell[1]++) {
            out->ids.items[cell[1]] = out->ids.items[i];
            if (out->has_id_weights)
                out->id_weights.items[cell[1]] = out->id_weights.items[i];
        }
        return true;
    }
    if (repeats(s, example))
        s->next = 0;
    bool ok = f->type == FEATURE_CROSS ? encode_cross(e, f, example, input->count, out, cell, err)
              : f->type == FEATURE_NUMBER
                  ? encode_bucket(e, s, example, f, out->ids.items, cell, err)
                  : encode_ids(e, f, input, example, out, cell, err);
    uint32_t hash_size = e->settings->tables.items[f->table_number].hash_size;
    for (uint32_t i = cell[0]; hash_size > 0 && i < cell[1]; i++)
        out->ids.items[i] = hashed_id(out->ids.items[i], hash_size);
    return ok;
}

/* Takes the fields from `place` on for as long as they have one ordinary whole id each. Returns the
 * first that has not. A loop this small keeps all that it needs in registers. */
static __attribute__((noinline)) uint32_t take_whole_ids(const plain_ids *plain, uint32_t place,
                                                         uint32_t fields, uint32_t example,
                                                         uint32_t *cell, uint64_t *ids) {
    for (uint32_t end = cell[place]; place < fields && plain[place].ids; cell[++place] = ++end)
        if (!take_plain_id(plain[place], example, &ids[end]))
            break;
    return place;
}

bool encode_fields(encoder *e, const columns *input, uint32_t example, batch *out, error *err) {
    uint32_t *cell = out->offsets.items + (size_t)(out->count + example) * out->fields;
    uint32_t end = cell[0], place = 0;
    for (; example > 0 && place < out->shared_fields; place++)
        cell[place + 1] = end;
    for (uint32_t fields = out->fields; place < fields; cell[++place] = end) {
        if (e->sources.plain[place].ids) {
            place = take_whole_ids(e->sources.plain, place, fields, example, cell, out->ids.items);
            if (place == fields)
                break;
            end = cell[place];
        }
        plain_ids plain = e->sources.plain[place];
        bool is_plain = plain.ids || plain.tokens;
        if (plain.tokens && plain.tokens[example].size == 0)
            continue;
        if (is_plain && take_plain_id(plain, example, &out->ids.items[end])) {
            end++;
            continue;
        }
        const feature_settings *f = e->settings->fields.items[place];
        if (is_plain)
            source_of(&e->sources, f)->next = example;
        if (!encode_field(e, f, input, example, out, cell + place, err))
            return fail_in_example(input, example, "feature ", f->name, err);
        end = cell[place + 1];
    }
    return true;
}
