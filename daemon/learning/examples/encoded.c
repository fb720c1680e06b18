#include "daemon/learning/examples/encoded.h"

#include <pthread.h>

enum { MOST_QUEUED_BYTES = 64 << 20 };

/* The records of one append, which have the numbers from `first` up to `end`. */
typedef struct encoded_block {
    struct encoded_block *next;
    batch examples;
    size_t bytes;
    uint64_t first, end;
    uint32_t starts[]; /* of each record's examples */
} encoded_block;

struct encoded_queue {
    encoded_block *current; /* belongs to the thread that finds */
    pthread_mutex_t lock;   /* guards the rest */
    encoded_block *oldest, *newest;
    size_t bytes;
};

size_t encoded_bytes(const batch *b) {
    return b->ids.capacity * sizeof(uint64_t) + b->offsets.capacity * sizeof(uint32_t) +
           (b->numbers.capacity + b->labels.capacity + b->weights.capacity +
            b->id_weights.capacity) *
               sizeof(float);
}

static void free_block(encoded_block *block) {
    if (block)
        batch_free(&block->examples);
    free(block);
}

encoded_queue *encoded_queue_create(error *err) {
    encoded_queue *q = memory_zeroed(1, sizeof *q, err);
    if (q)
        pthread_mutex_init(&q->lock, NULL);
    return q;
}

static encoded_block *take_oldest(encoded_queue *q) {
    pthread_mutex_lock(&q->lock);
    encoded_block *block = q->oldest;
    if (block) {
        q->oldest = block->next;
        q->bytes -= block->bytes;
    }
    pthread_mutex_unlock(&q->lock);
    return block;
}

void encoded_queue_destroy(encoded_queue *q) {
    if (!q)
        return;
    free_block(q->current);
    while (q->oldest)
        free_block(take_oldest(q));
    pthread_mutex_destroy(&q->lock);
    free(q);
}

/* A duplicate has examples but no record. */
static void list_records(encoded_block *block, const journal_batch *appended) {
    uint32_t start = 0;
    for (const journal_record *r = appended->records; r < appended->records + appended->count;
         r++) {
        if (!r->duplicate) {
            block->first = block->end == 0 ? r->number : block->first;
            block->end = r->number + 1;
            block->starts[r->number - block->first] = start;
        }
        start += r->examples;
    }
    assert(start == block->examples.count);
}

static bool push(encoded_queue *q, encoded_block *block) {
    pthread_mutex_lock(&q->lock);
    bool fits = q->bytes + block->bytes <= MOST_QUEUED_BYTES;
    if (fits) {
        *(q->oldest ? &q->newest->next : &q->oldest) = block;
        q->newest = block;
        q->bytes += block->bytes;
    }
    pthread_mutex_unlock(&q->lock);
    return fits;
}

void encoded_queue_add(encoded_queue *q, batch examples, const journal_batch *appended) {
    size_t size = sizeof(encoded_block) + appended->count * sizeof(uint32_t);
    error does_without;
    encoded_block *block = memory_zeroed(1, size, &does_without);
    if (!block) {
        batch_free(&examples);
        return;
    }
    block->examples = examples;
    block->bytes = size + encoded_bytes(&examples);
    list_records(block, appended);
    if (block->end == 0 || !push(q, block))
        free_block(block);
}

const batch *encoded_queue_find(encoded_queue *q, uint64_t record, uint32_t *first) {
    while (!q->current || q->current->end <= record) {
        free_block(q->current);
        q->current = take_oldest(q);
        if (!q->current)
            return NULL;
    }
    if (record < q->current->first)
        return NULL;
    *first = q->current->starts[record - q->current->first];
    return &q->current->examples;
}
