/* The config's `model`. */
#pragma once

#include "base/config/bind.h"

enum { MOST_HIDDEN = 32, MOST_SIDE_LAYERS = 4, MOST_CROSS_LAYERS = 16, MOST_ATTENDED = 16 };

typedef enum {
    ARCHITECTURE_WIDE_DEEP,
    ARCHITECTURE_DEEPFM,
    ARCHITECTURE_DIN,
    ARCHITECTURE_DLRM,
    ARCHITECTURE_DCN_V2,
} architecture_kind;

/* Bound settings never hold an AUTO. */
typedef enum { UNIT_AUTO, UNIT_RELU, UNIT_PRELU, UNIT_DICE } unit_kind;
typedef enum { STRUCTURE_PARALLEL, STRUCTURE_STACKED } cross_structure;

typedef CONFIG_LIST(uint32_t) width_list;

typedef struct {
    architecture_kind type;
    uint32_t dim;
    width_list hidden;
    unit_kind activation;
    bool batch_norm;
    uint32_t norm_group;
    double dropout;
    width_list attention;              /* DIN */
    const char *attention_activation;  /* DIN */
    unit_kind attention_units;         /* derived: attention_activation, or else activation */
    bool target_product;               /* DIN */
    width_list bottom;                 /* DLRM */
    uint32_t cross_layers, cross_rank; /* DCNv2; a rank of 0 is full */
    cross_structure structure;         /* DCNv2 */
} network_settings;

static inline bool network_is_linear(const network_settings *n) {
    return n->type == ARCHITECTURE_WIDE_DEEP && n->hidden.count == 0;
}

/* For the binder. */
extern const char *const architecture_names[];
extern const field network_fields[];
bool finish_network(void *value, arena *memory, error *err);
