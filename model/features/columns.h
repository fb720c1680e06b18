/* Named columns: the borrowed view that CSV, JSON and protobuf all fill, and the encoder reads. */
#pragma once

#include "base/span.h"

#include <stdint.h>

enum { MOST_MESSAGE_ROWS = 65536, MOST_MESSAGE_COLUMNS = 4096 };

/* A value that came as text. */
typedef struct {
    const char *data;
    uint32_t size;
    bool is_float; /* it is a JSON number that is no 64-bit integer, so it may have been rounded */
} token;

typedef enum { VALUES_TOKENS, VALUES_IDS, VALUES_NUMBERS, VALUES_DOUBLES } values_kind;

typedef struct {
    span name;
    values_kind kind;
    bool shared;      /* holds one row, which stands for every row */
    bool is_unsigned; /* its ids, where they are read as numbers */
    union {
        const token *tokens;
        const int64_t *ids;
        const float *numbers;
        const double *doubles;
        const void *any;
    };
    size_t count;
    const uint32_t *lengths; /* values per row; with none, each row has one, or all are missing */
    size_t length_count;
} column;

static inline size_t column_value_size(const column *c) {
    static const size_t sizes[] = {sizeof(token), sizeof(int64_t), sizeof(float), sizeof(double)};
    return sizes[c->kind];
}

typedef struct {
    uint32_t rows;
    const column *features;
    size_t feature_count;
    const column *labels, *weights; /* NULL when there are none */
    double negative_sample_rate;    /* the share of negatives that were kept; 0 for all */
    /* Errors name "FILE:LINE" when these are set, and else the row. */
    const char *file;
    const uint64_t *lines;
} columns;
