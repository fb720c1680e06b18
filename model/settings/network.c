#include "model/settings/network.h"

#include "base/config/scalar.h"
#include "kernels/formulas/normalization.h"
#include "model/settings/features.h"

enum { WIDEST_LAYER = 16384, USUAL_CROSS_LAYERS = 2 };

const char *const architecture_names[] = {"wide_deep", "deepfm", "din", "dlrm", "dcn_v2", NULL};
static const char *const units[] = {"auto", "relu", "prelu", "dice", NULL};
static const char *const structures[] = {"parallel", "stacked", NULL};

static const char *misplaced_key(const network_settings *n) {
    if (n->type != ARCHITECTURE_DIN && (n->attention.items || n->attention_activation))
        return "only din has attention";
    if (n->type != ARCHITECTURE_DLRM && n->bottom.items)
        return "only dlrm has a bottom";
    if (n->type != ARCHITECTURE_DCN_V2 &&
        (n->cross_layers || n->cross_rank || n->structure != STRUCTURE_PARALLEL))
        return "only dcn_v2 has cross_layers, a cross_rank and a structure";
    return NULL;
}

/* `attention_activation` is bound as text, so that only din has the key. */
static bool finish_attention_units(network_settings *n, arena *memory, error *err) {
    static const field choice = {.kind = FIELD_CHOICE, .choices = units};
    if (n->attention_activation &&
        !scalar_parse(&choice, n->attention_activation, &n->attention_units, memory, err))
        return fail_at(err, "attention_activation");
    if (n->attention_units == UNIT_AUTO)
        n->attention_units = n->activation;
    if (n->type == ARCHITECTURE_DIN)
        n->attention_activation = units[n->attention_units];
    return true;
}

bool finish_network(void *value, arena *memory, error *err) {
    static uint32_t usual_attention[] = {64, 32}, usual_bottom[] = {64};
    network_settings *n = value;
    const char *mistake = misplaced_key(n);
    if (mistake)
        return fail(err, ERROR_USAGE, "%s", mistake);
    if (n->activation == UNIT_AUTO)
        n->activation = UNIT_RELU;
    if (n->type == ARCHITECTURE_DIN && !n->attention.items)
        n->attention = (width_list){usual_attention, 2};
    n->target_product &= n->type == ARCHITECTURE_DIN;
    if (n->type == ARCHITECTURE_DLRM && !n->bottom.items)
        n->bottom = (width_list){usual_bottom, 1};
    if (n->type == ARCHITECTURE_DCN_V2 && n->cross_layers == 0)
        n->cross_layers = USUAL_CROSS_LAYERS;
    return finish_attention_units(n, memory, err);
}

static const field width_item = {
    .kind = FIELD_COUNT, .required = true, .min = 1, .max = WIDEST_LAYER};

#define WIDTHS(member, most)                                                                       \
    FIELD(network_settings, member, FIELD_LIST), .max = (most), .item = &width_item,               \
                                                 .item_size = sizeof(uint32_t)

const field network_fields[] = {
    {FIELD(network_settings, type, FIELD_CHOICE), .fallback = "deepfm",
     .choices = architecture_names},
    {FIELD(network_settings, dim, FIELD_COUNT), .fallback = "16", .min = 1, .max = WIDEST_VECTOR},
    {WIDTHS(hidden, MOST_HIDDEN), .fallback = "[192, 96]"},
    {FIELD(network_settings, activation, FIELD_CHOICE), .choices = units},
    {FIELD(network_settings, batch_norm, FIELD_SWITCH)},
    {FIELD(network_settings, norm_group, FIELD_COUNT), .fallback = "64",
     .min = LEAST_NORMALIZED_ROWS, .max = 1 << 18},
    {FIELD(network_settings, dropout, FIELD_REAL), .fallback = "0", .max = 0.95},
    {WIDTHS(attention, MOST_SIDE_LAYERS)},
    {FIELD(network_settings, attention_activation, FIELD_TEXT)},
    {FIELD(network_settings, target_product, FIELD_SWITCH), .fallback = "true"},
    {WIDTHS(bottom, MOST_SIDE_LAYERS)},
    {FIELD(network_settings, cross_layers, FIELD_COUNT), .min = 1, .max = MOST_CROSS_LAYERS},
    {FIELD(network_settings, cross_rank, FIELD_COUNT), .min = 1, .max = WIDEST_LAYER,
     .zero_word = "full"},
    {FIELD(network_settings, structure, FIELD_CHOICE), .choices = structures},
    {0},
};
