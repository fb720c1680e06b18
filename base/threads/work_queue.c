#include "base/threads/work_queue.h"

#include "base/memory.h"
#include "base/threads/thread.h"

struct work_queue {
    const char *name;
    work_handler *handle;
    void *context;
    size_t capacity;
    thread worker;
    monitor lock; /* guards the rest */
    work_item *first, *last;
    size_t cost;
    bool stopping;
};

/* NULL once the queue is stopping and empty. */
static work_item *take_all(work_queue *queue) {
    monitor_enter(&queue->lock);
    while (!queue->first && !queue->stopping)
        monitor_wait(&queue->lock);
    work_item *items = queue->first;
    queue->first = queue->last = NULL;
    queue->cost = 0;
    monitor_leave(&queue->lock);
    return items;
}

static void *serve(void *context) {
    work_queue *queue = context;
    for (work_item *items; (items = take_all(queue));)
        queue->handle(queue->context, items);
    return NULL;
}

work_queue *work_queue_start(const char *name, size_t capacity, work_handler *handle, void *context,
                             error *err) {
    work_queue *queue = memory_zeroed(1, sizeof *queue, err);
    if (!queue)
        return NULL;
    *queue = (work_queue){.name = name, .handle = handle, .context = context, .capacity = capacity};
    monitor_init(&queue->lock);
    if (thread_start(&queue->worker, name, serve, queue, err))
        return queue;
    work_queue_stop(queue);
    return NULL;
}

bool work_queue_push(work_queue *queue, work_item *item, error *err) {
    item->next = NULL;
    monitor_enter(&queue->lock);
    bool fits = !queue->first || queue->cost + item->cost <= queue->capacity;
    if (fits) {
        *(queue->last ? &queue->last->next : &queue->first) = item;
        queue->last = item;
        queue->cost += item->cost;
        monitor_notify(&queue->lock);
    }
    monitor_leave(&queue->lock);
    return fits || fail(err, ERROR_EXHAUSTED, "the queue of %s is full; retry later", queue->name);
}

void work_queue_stop(work_queue *queue) {
    if (!queue)
        return;
    monitor_enter(&queue->lock);
    queue->stopping = true;
    monitor_notify(&queue->lock);
    monitor_leave(&queue->lock);
    thread_join(&queue->worker);
    monitor_destroy(&queue->lock);
    free(queue);
}
