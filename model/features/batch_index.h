/* A batch's ids as the kernels want them: each distinct key once, and lists that point to it. */
#pragma once

#include "cache/row.h"
#include "kernels/batch_keys.h"
#include "kernels/buffers.h"
#include "model/features/batch.h"

/* All zeros is an empty index. */
typedef struct {
    ARRAY(row_key) keys;     /* in order of first appearance */
    ARRAY(uint32_t) numbers; /* for each of the batch's ids, its place in `keys` */
    ARRAY(uint32_t) places;  /* open addressing: where a key is first used, plus 1; or 0 */
} batch_index;

/* The lists of a gather_sum, within a transfer. `weights` is NULL unless ids have weights, or some
 * field takes a mean. */
typedef struct {
    mirrored offsets, items, weights;
} index_lists;

/* Finds the distinct keys. */
bool batch_index_build(batch_index *index, const model_settings *settings, const batch *b,
                       error *err);

/* As if the batch had only the ids whose byte in `picked` is not 0. */
bool batch_index_build_some(batch_index *index, const model_settings *settings, const batch *b,
                            const uint8_t *picked, error *err);

/* Call after reordering `keys`: what was key i is now at place `numbers[i]`. */
void batch_index_renumber(batch_index *index, const batch *b, const uint32_t *numbers);

/* Takes keys that a card has found. The index then has no `numbers`, and no `places` until it is
 * made searchable. */
bool batch_index_take_keys(batch_index *index, const batch_key *keys, size_t count, error *err);

bool batch_index_make_searchable(batch_index *index, error *err);
bool batch_index_has(const batch_index *index, row_key key);

/* What batch_index_list takes of a transfer. */
size_t batch_index_room(const batch *b);

/* All of batch_index_list but the items. */
index_lists batch_list_cells(const model_settings *settings, const batch *b, transfer *input);

/* Lists the keys of each example and field. */
index_lists batch_index_list(const batch_index *index, const model_settings *settings,
                             const batch *b, transfer *input);

void batch_index_free(batch_index *index);
