#include "model/checkpoint/digest.h"

#include <inttypes.h>
#include <stdio.h>

void digest_add(digest *d, hash128 part) {
    d->low += part.low;
    d->high += part.high + (d->low < part.low);
}

digest digest_begin(uint64_t step) {
    return hash_bytes_128(&step, sizeof step, 0);
}

static bool is_all_zeros(const float *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (values[i] != 0.0f)
            return false;
    return true;
}

/* A lead of zeros is the same as none, so a model keeps its digest from format to format. */
void digest_add_tensor(digest *d, const dense_tensor *t, const float *values) {
    span bytes = dense_tensor_bytes(t, values);
    if (!t->is_lead || !is_all_zeros(values + t->offset, parameter_size(t->parameter)))
        digest_add(d, hash_bytes_128(bytes.data, bytes.size, hash_bytes(t->name, strlen(t->name))));
}

void digest_add_row(digest *d, uint64_t table, uint64_t id, const float *values, size_t count) {
    digest_add(d, hash_bytes_128(values, count * sizeof *values, table ^ id));
}

digest_text digest_format(digest d) {
    digest_text out;
    snprintf(out.text, sizeof out.text, "%016" PRIx64 "%016" PRIx64, d.high, d.low);
    return out;
}
