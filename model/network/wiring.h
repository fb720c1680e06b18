/* What layers add to a network with. A failure is kept in the network, and wiring can go on. */
#pragma once

#include "model/network/network.h"

typedef struct {
    char text[TENSOR_NAME_SIZE];
} dotted_name;

/* "deep.0" and "weight" give "deep.0.weight". */
dotted_name name_within(const char *owner, const char *name);
dotted_name name_numbered(const char *owner, size_t number);

/* Each returns all of its new tensor. */
slice add_tensor(network *n, tensor shape);
slice add_tensor_beside(network *n, slice neighbour, uint32_t width); /* with the same rows */
slice add_tensor_like(network *n, slice model); /* with the same rows and columns */

/* Names columns after `name` and their place in the slice. */
void name_columns(network *n, slice columns, uint64_t name);
void name_columns_after(network *n, slice columns, const char *name);
const uint64_t *column_names(const network *n, slice columns);

const parameter *add_parameter(network *n, const char *owner, const char *name, parameter shape);

/* Statistics that are added one after the other lie end to end. */
const parameter *add_statistic(network *n, const char *owner, const char *name, parameter shape);

void add_layer(network *n, layer added);

/* Only the first failure is kept. */
void wiring_fails(network *n, const char *format, ...) PRINTF_LIKE(2);
