/* In a step, a card finds the batch's distinct keys and their slots, and sorts their uses. That
 * costs two round trips, and spares the host all work for each id. The host's own way gives the
 * same lists, so a step's bits do not depend on which is taken. */
#pragma once

#include "cache/row_probe.h"
#include "model/features/batch_index.h"
#include "model/network/part.h"

/* What comes down from the card first. The slots follow, one for each key. */
typedef struct {
    mirrored key_count, keys;
} key_answer;

/* Lays the answer for so many ids out in a transfer, which must have key_answer_room. */
key_answer key_answer_take(transfer *t, size_t ids);
size_t key_answer_room(size_t ids);

/* Start from zeros. */
typedef struct {
    transfer asked, answered, probed;
    device_buffer of_ids, of_part;

    /* Of the batch at hand. */
    key_answer answer;
    mirrored slots;
    index_lists by_field; /* only `offsets` and `weights` have a host side */
    const batch_field *fields;
    const uint32_t *cells;
} card_keys;

void card_keys_free(card_keys *k, const backend *device);

/* Whether the card can do this for a batch. It lists no histories. */
bool card_keys_suit(const pass *p, const batch *b);

/* Waits for the card, and gives `index` the keys. A fetch may then take `slots` as probed. But if a
 * key has too many uses for the card's sort, `*is_done` is false, and all is left to the host. */
bool card_keys_find(card_keys *k, const pass *p, row_cursor *cursor, const batch *b,
                    batch_index *index, bool *is_done, error *err);

/* Queues the sort of a part's uses, and gives the reserved pass its `by_key`. */
bool card_keys_sort(card_keys *k, const batch_part *part, pass *p, error *err);
