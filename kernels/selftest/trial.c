#include "kernels/selftest/trial.h"

#include "base/hash.h"

#include <string.h>

enum { GUARD_WORDS = BACKEND_ALIGNMENT / sizeof(float) };

bool trial_open(trial *t, const backend *b, error *err) {
    *t = (trial){.backend = b, .stream = b->stream_create(b, 1, err), .err = err};
    return t->stream != NULL;
}

void trial_close(trial *t) {
    if (!t->stream)
        return;
    t->backend->stream_destroy(t->stream);
    for (size_t i = 0; i < MOST_TRIAL_ARRAYS; i++)
        transfer_free(&t->arrays[i].memory, t->backend);
}

void trial_begin(trial *t, uint64_t seed) {
    t->array_count = 0;
    t->seed = seed;
    t->failed = t->exact = t->not_finite = false;
}

static void poison(const transfer *memory, size_t array) {
    for (size_t i = 0; i < memory->used / sizeof(uint32_t); i++) {
        uint32_t word = trial_poison(array, i);
        memcpy(memory->host + i * sizeof word, &word, sizeof word);
    }
}

static void randomize(const trial_array *a, float *values, uint64_t seed) {
    for (size_t r = 0; r < a->rows; r++)
        for (size_t c = 0; c < a->columns; c++)
            values[r * a->stride + c] = 2.0f * hash_uniform(seed, r * a->columns + c) - 1.0f;
}

mirrored trial_matrix(trial *t, const char *name, array_role role, size_t rows, size_t columns,
                      size_t stride) {
    /* Every other case is aligned only as a float is, like a slice of a wider row. */
    size_t guard = GUARD_WORDS + (role == ARRAY_SCRATCH || role == ARRAY_RECORDS ? 0 : t->seed % 2),
           words = rows * stride + 2 * guard;
    trial_array *a = &t->arrays[t->array_count++];
    *a = (trial_array){name, role, rows, columns, stride, guard, a->memory};
    t->failed = t->failed || !transfer_begin(&a->memory, t->stream, transfer_room(words), t->err);
    if (t->failed)
        return (mirrored){0};
    mirrored whole = transfer_take(&a->memory, words);
    mirrored body = {(float *)whole.host + guard, (float *)whole.device + guard};
    poison(&a->memory, t->array_count - 1);
    if (role == ARRAY_INPUT || role == ARRAY_UPDATED)
        randomize(a, body.host, hash_at(t->seed, t->array_count));
    return body;
}

mirrored trial_vector(trial *t, const char *name, array_role role, size_t count) {
    return trial_matrix(t, name, role, 1, count, count);
}

uint32_t trial_random(const trial *t, size_t position, uint32_t limit) {
    return (uint32_t)(hash_at(hash_at(t->seed, 0), position) % limit);
}

void trial_upload(trial *t) {
    for (size_t i = 0; i < t->array_count; i++)
        transfer_upload(&t->arrays[i].memory, t->stream);
}

bool trial_finish(trial *t) {
    if (t->failed)
        return false;
    for (size_t i = 0; i < t->array_count; i++)
        transfer_download(&t->arrays[i].memory, t->stream);
    return t->backend->synchronize(t->stream, t->err);
}
