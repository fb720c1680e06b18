/* Named columns: the borrowed view that CSV, JSON and protobuf all fill, and the encoder reads. */
#pragma once

#include "base/span.h"

#include <stdint.h>

enum { MOST_MESSAGE_EXAMPLES = 65536, MOST_MESSAGE_COLUMNS = 4096 };

/* A context column is repeated for every example, so a small message can stand for many ids. */
enum { MOST_IDS_IN_A_BLOCK = 1 << 25 };

/* The type that a token had where it was written. A float may have been rounded. */
typedef enum { TOKEN_TEXT, TOKEN_DOUBLE, TOKEN_SINGLE } token_origin;

/* A value that came as text. */
typedef struct {
    const char *data;
    uint32_t size;
    token_origin origin;
} token;

static inline token token_of(span text) {
    return (token){text.data, (uint32_t)text.size, TOKEN_TEXT};
}

static inline span token_text(token t) {
    return (span){t.data, t.size};
}

typedef enum { VALUES_TOKENS, VALUES_IDS, VALUES_NUMBERS, VALUES_DOUBLES } values_kind;

typedef struct {
    span name;
    values_kind kind;
    bool shared;      /* holds one example's values, which stand for all */
    bool is_unsigned; /* whether `ids` are unsigned when read as numbers */
    union {
        const token *tokens;
        const int64_t *ids;
        const float *numbers;
        const double *doubles;
        const void *any;
    };
    size_t count;
    const uint32_t *lengths; /* by example; with none, each has one value, or all have none */
    size_t length_count;
    const float *id_weights; /* one for each value; or NULL, for all 1 */
} column;

static inline column column_of_token(const token *t) {
    return (column){.kind = VALUES_TOKENS, .tokens = t, .count = 1};
}

static inline size_t column_value_size(const column *c) {
    static const size_t sizes[] = {sizeof(token), sizeof(int64_t), sizeof(float), sizeof(double)};
    return sizes[c->kind];
}

static inline size_t column_length_at(const column *c, uint32_t example) {
    return c->length_count > 0 ? c->lengths[c->shared ? 0 : example] : c->count > 0;
}

/* Where some exported examples come from. All zeros for other examples. */
typedef struct {
    uint64_t earliest; /* when the daemon received the first of them */
    uint64_t until;    /* where their export ends; of several, the latest */
    uint64_t journal;  /* the id of their journal; of several, the first */
    uint64_t place;    /* that journal's examples before the first of them */
} export_times;

static inline export_times export_times_joined(export_times a, export_times b) {
    bool b_is_earlier = a.earliest == 0 || (b.earliest > 0 && b.earliest < a.earliest);
    export_times first = a.journal == 0 || (b.journal == a.journal && b.place < a.place) ? b : a;
    return (export_times){b_is_earlier ? b.earliest : a.earliest,
                          a.until > b.until ? a.until : b.until, first.journal, first.place};
}

/* An id that stands for a missing value in one request. */
typedef struct {
    bool is_set;
    uint64_t id;
} id_sentinel;

typedef struct {
    uint32_t count; /* of examples */
    const column *features;
    size_t feature_count;
    const column *labels, *weights;     /* NULL when there are none */
    double negative_sample_rate;        /* the share of negatives that were kept; 0 for all */
    id_sentinel missing_id, padding_id; /* for `id` features, and for lists */
    /* Only the examples of an export have the next two. */
    const bool *weight_is_final; /* by example: no sampling rate applies. May be NULL. */
    export_times exported;
    bool has_any_size; /* exempt from data.max_ids: only scored, or from the journal */
    /* Errors name "FILE:LINE" when these are set, and else the example. */
    const char *file;
    const uint64_t *lines;
} columns;
