/* A bounded queue with one thread, which takes everything that is waiting at once. So work is
 * grouped under load, and never delayed by a timer. */
#pragma once

#include "base/error.h"

#include <stddef.h>

/* The first member of a caller's own struct. The queue borrows it until the handler has it. */
typedef struct work_item {
    struct work_item *next;
    size_t cost;
} work_item;

/* Gets a list in order of arrival, and owns it. */
typedef void work_handler(void *context, work_item *items);

typedef struct work_queue work_queue;

/* Items wait while their costs sum to at most `capacity`; an empty queue takes any item. */
work_queue *work_queue_start(const char *name, size_t capacity, work_handler *handle, void *context,
                             error *err);

/* From any thread. ERROR_EXHAUSTED when full. */
bool work_queue_push(work_queue *queue, work_item *item, error *err);

/* Handles what is waiting, then frees the queue. Nobody may push any more. */
void work_queue_stop(work_queue *queue);
