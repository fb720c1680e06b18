/* Examples that were encoded when they were accepted, on their way to the learner of the same
 * version. The learner would get the same bits from the journal, so any of them may be dropped. */
#pragma once

#include "daemon/journal/journal.h"
#include "model/features/batch.h"

/* Any thread may add to the queue. One thread finds in it. */
typedef struct encoded_queue encoded_queue;

encoded_queue *encoded_queue_create(error *err);
void encoded_queue_destroy(encoded_queue *q);

/* `examples` are all those of an appended batch's records, in order. The queue takes them over, and
 * drops them if it is full. Add batches in the journal's order. */
void encoded_queue_add(encoded_queue *q, batch examples, const journal_batch *appended);

/* The examples in which a record's own begin at `*first`, or NULL. They are valid until the next
 * call. It drops the examples of earlier batches. */
const batch *encoded_queue_find(encoded_queue *q, uint64_t record, uint32_t *first);

size_t encoded_bytes(const batch *b);
