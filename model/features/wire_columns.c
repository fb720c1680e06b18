#include "model/features/wire_columns.h"

typedef struct {
    Clickd__V1__Column *const *items;
    size_t count;
} wire_list;

bool column_view_tokens(column *out, const ProtobufCBinaryData *values, size_t count, arena *memory,
                        error *err) {
    token *tokens = arena_allocate(memory, count, sizeof *tokens, err);
    if (!tokens)
        return false;
    for (size_t i = 0; i < count; i++)
        tokens[i] = (token){(const char *)values[i].data, (uint32_t)values[i].len, TOKEN_TEXT};
    out->kind = VALUES_TOKENS;
    out->tokens = tokens;
    out->count = count;
    return true;
}

static bool view_column(const Clickd__V1__Column *wire, bool shared, arena *memory, column *out,
                        error *err) {
    *out = (column){.name = span_of(wire->name),
                    .count = wire->n_ids + wire->n_tokens + wire->n_numbers,
                    .lengths = wire->lengths,
                    .length_count = wire->n_lengths,
                    .id_weights = wire->n_weights > 0 ? wire->weights : NULL,
                    .shared = shared};
    if (wire->n_weights > 0 && wire->n_weights != out->count)
        return fail(err, ERROR_INVALID, "feature %s: has %zu values, but %zu weights",
                    span_printable(out->name).text, out->count, wire->n_weights);
    if ((wire->n_ids > 0) + (wire->n_tokens > 0) + (wire->n_numbers > 0) > 1)
        return fail(err, ERROR_INVALID, "feature %s: set only one of ids, tokens and numbers",
                    span_printable(out->name).text);
    if (wire->n_tokens > 0)
        return column_view_tokens(out, wire->tokens, wire->n_tokens, memory, err);
    out->kind = wire->n_ids > 0 ? VALUES_IDS : VALUES_NUMBERS;
    if (wire->n_ids > 0)
        out->ids = wire->ids;
    else
        out->numbers = wire->numbers;
    return true;
}

static bool view_features(uint32_t examples, wire_list context, wire_list candidates, arena *memory,
                          columns *out, error *err) {
    if (examples > MOST_MESSAGE_EXAMPLES)
        return fail(err, ERROR_INVALID, "rows is %u; a message may have at most %d", examples,
                    MOST_MESSAGE_EXAMPLES);
    size_t count = context.count + candidates.count;
    column *views = arena_allocate(memory, count, sizeof *views, err);
    *out = (columns){.count = examples, .features = views, .feature_count = count};
    for (size_t i = 0; views && i < count; i++) {
        bool shared = i < context.count;
        const Clickd__V1__Column *wire =
            shared ? context.items[i] : candidates.items[i - context.count];
        if (!view_column(wire, shared, memory, &views[i], err))
            return false;
    }
    return views != NULL;
}

bool columns_from_request(const Clickd__V1__PredictRequest *request, arena *memory, columns *out,
                          error *err) {
    return view_features(request->rows, (wire_list){request->context, request->n_context},
                         (wire_list){request->candidates, request->n_candidates}, memory, out, err);
}

bool columns_from_feedback(const Clickd__V1__Feedback *feedback, arena *memory, columns *out,
                           error *err) {
    column *outcomes = arena_allocate(memory, 2, sizeof *outcomes, err);
    if (!outcomes ||
        !view_features(feedback->rows, (wire_list){feedback->context, feedback->n_context},
                       (wire_list){feedback->candidates, feedback->n_candidates}, memory, out, err))
        return false;
    outcomes[0] =
        (column){.kind = VALUES_NUMBERS, .numbers = feedback->labels, .count = feedback->n_labels};
    outcomes[1] = (column){
        .kind = VALUES_NUMBERS, .numbers = feedback->weights, .count = feedback->n_weights};
    out->labels = &outcomes[0];
    out->weights = feedback->n_weights > 0 ? &outcomes[1] : NULL;
    return true;
}

static bool wire_tokens(const column *c, arena *memory, Clickd__V1__Column *wire, error *err) {
    wire->n_tokens = c->count;
    wire->tokens = arena_allocate(memory, c->count, sizeof *wire->tokens, err);
    for (size_t i = 0; wire->tokens && i < c->count; i++)
        wire->tokens[i] = (ProtobufCBinaryData){c->tokens[i].size, (uint8_t *)c->tokens[i].data};
    return wire->tokens != NULL;
}

static bool wire_column(const column *c, arena *memory, Clickd__V1__Column *wire, error *err) {
    clickd__v1__column__init(wire);
    wire->name = arena_copy(memory, c->name, err);
    wire->n_lengths = c->length_count;
    wire->lengths = (uint32_t *)c->lengths;
    wire->n_weights = c->id_weights ? c->count : 0;
    wire->weights = (float *)c->id_weights;
    if (c->kind == VALUES_IDS) {
        wire->n_ids = c->count;
        wire->ids = (int64_t *)c->ids;
    } else if (c->kind == VALUES_NUMBERS) {
        wire->n_numbers = c->count;
        wire->numbers = (float *)c->numbers;
    }
    return wire->name && (c->kind != VALUES_TOKENS || wire_tokens(c, memory, wire, err));
}

Clickd__V1__Column **columns_to_wire(const columns *input, arena *memory, error *err) {
    Clickd__V1__Column **list = arena_allocate(memory, input->feature_count, sizeof *list, err);
    for (size_t i = 0; list && i < input->feature_count; i++) {
        list[i] = arena_allocate(memory, 1, sizeof *list[i], err);
        if (!list[i] || !wire_column(&input->features[i], memory, list[i], err))
            return NULL;
    }
    return list;
}
