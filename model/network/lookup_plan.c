#include "model/network/lookup_plan.h"

static size_t words_of(size_t count, size_t size) {
    return count * size / sizeof(uint32_t);
}

static uint32_t vector_width(const network *n, const feature_settings *f) {
    return n->vectors != TENSOR_NUMBERS ? f->width : 0;
}

static void list_fields(const network *n, lookup_field *fields) {
    for (size_t place = 0; place < n->settings->fields.count; place++) {
        const feature_settings *f = n->settings->fields.items[place];
        fields[place] = (lookup_field){f->table_number, n->fields[place].column, vector_width(n, f),
                                       f->pooling == POOLING_MEAN};
    }
}

/* Returns their count. With NULL it only counts. */
static uint32_t list_pieces(const network *n, lookup_piece *pieces) {
    uint32_t count = 0;
    for (uint32_t place = 0; place < n->settings->fields.count; place++) {
        const feature_settings *f = n->settings->fields.items[place];
        uint32_t quads = (uint32_t)divide_up(vector_width(n, f), QUAD);
        uint32_t own = quads + (f->use != USE_DEEP);
        for (uint32_t i = 0; pieces && i < own; i++)
            pieces[count + i] = (lookup_piece){place, i < quads ? i * QUAD : NO_PLACE};
        count += own;
    }
    return count;
}

static void list_numbers(const network *n, lookup_number *plans) {
    const layer *wide = &n->layers[WIDE_LAYER];
    const tensor *vectors = &n->tensors[n->vectors];
    for (uint32_t i = 0, standardized = 0; i < n->settings->numbers.count; i++) {
        plans[i] = (lookup_number){NO_PLACE, NO_PLACE, NO_PLACE, NO_PLACE};
        if (n->settings->numbers.items[i]->transform == TRANSFORM_AUTO) {
            plans[i].mean = (uint32_t)n->number_scales[NUMBER_MEAN].offset + standardized;
            plans[i].deviation =
                (uint32_t)n->number_scales[NUMBER_DEVIATION].offset + standardized++;
        }
        if (i >= wide->input.first)
            plans[i].wide_weight = (uint32_t)wide->weight->offset + i - wide->input.first;
        if (i < vectors->numbers_width)
            plans[i].column = vectors->numbers_first + i;
    }
}

bool lookup_plan_upload(const network *n, stream *s, transfer *plan, lookup_args *args,
                        error *err) {
    *args = (lookup_args){.row_quads = (uint32_t)divide_up(row_weight_count(n->settings), QUAD),
                          .field_count = (uint32_t)n->settings->fields.count,
                          .piece_count = list_pieces(n, NULL),
                          .number_count = (uint32_t)n->settings->numbers.count,
                          .wide_column = n->settings->widest_dim,
                          .paired = n->paired,
                          .pair_width = n->pair_width,
                          .vector_stride = n->tensors[n->vectors].width};
    size_t field_words = words_of(args->field_count, sizeof(lookup_field));
    size_t piece_words = words_of(args->piece_count, sizeof(lookup_piece));
    size_t number_words = words_of(args->number_count, sizeof(lookup_number));
    size_t room =
        transfer_room(field_words) + transfer_room(piece_words) + transfer_room(number_words);
    if (!transfer_begin(plan, s, room, err))
        return false;
    mirrored fields = transfer_take(plan, field_words), pieces = transfer_take(plan, piece_words);
    mirrored numbers = transfer_take(plan, number_words);
    list_fields(n, fields.host);
    list_pieces(n, pieces.host);
    list_numbers(n, numbers.host);
    args->fields = fields.device;
    args->pieces = pieces.device;
    args->number_plans = numbers.device;
    transfer_upload(plan, s);
    return true;
}

void lookup_and_forward(pass *p, lookup_args args) {
    assert(p->network->domain_count == FIRST_HISTORY && !p->mode.training);
    args.most_examples = p->sets[EXAMPLES].count;
    args.parameters = p->weights->values;
    args.bias = args.parameters + p->network->intercept->offset;
    args.vectors = p->values[p->network->vectors];
    args.numbers = p->values[TENSOR_NUMBERS];
    args.logits = p->values[TENSOR_LOGIT];
    p->device->card->lookup(p->stream, &args);
    p->mode.is_looked_up = true;
    pass_forward(p);
}
