/* The bounded queue and its thread. */
#include "base/threads/thread.h"
#include "base/threads/work_queue.h"
#include "tests/unit/check.h"

#include <sched.h>
#include <semaphore.h>

typedef struct {
    work_item item;
    char letter;
} letter_item;

/* A handler that writes down each group of items, and then waits to be let go. */
typedef struct {
    sem_t busy, released;
    char groups[32];
} gate;

static void record_group(void *context, work_item *items) {
    gate *g = context;
    char *end = g->groups + strlen(g->groups);
    for (; items; items = items->next)
        *end++ = ((letter_item *)items)->letter;
    *end = ';';
    sem_post(&g->busy);
    sem_wait(&g->released);
}

/* Returns once the handler is held up by an item "a", with the queue empty. */
static work_queue *start_busy(gate *g, size_t capacity) {
    static letter_item first = {.letter = 'a'};
    error err;
    sem_init(&g->busy, 0, 0);
    sem_init(&g->released, 0, 0);
    work_queue *queue = work_queue_start("letters", capacity, record_group, g, &err);
    assert_ok(queue && work_queue_push(queue, &first.item, &err));
    sem_wait(&g->busy);
    return queue;
}

static void release_and_stop(gate *g, work_queue *queue) {
    for (int i = 0; i < 8; i++)
        sem_post(&g->released);
    work_queue_stop(queue);
}

TEST(what_waits_is_handled_together_in_order_and_before_stopping) {
    error err;
    gate g = {0};
    work_queue *queue = start_busy(&g, 10);
    letter_item items[] = {{.letter = 'b'}, {.letter = 'c'}, {.letter = 'd'}};
    for (int i = 0; i < 3; i++)
        assert_ok(work_queue_push(queue, &items[i].item, &err));
    release_and_stop(&g, queue);
    assert_string_equal(g.groups, "a;bcd;");
}

TEST(a_full_queue_refuses_until_it_is_emptied) {
    error err;
    gate g = {0};
    work_queue *queue = start_busy(&g, 10);
    letter_item b = {{.cost = 6}, 'b'}, c = {{.cost = 5}, 'c'}, d = {{.cost = 4}, 'd'};
    letter_item e = {{.cost = 5}, 'e'};
    assert_ok(work_queue_push(queue, &b.item, &err));
    assert_fails_with(work_queue_push(queue, &c.item, &err), "the queue of letters is full");
    assert_int_equal(err.kind, ERROR_EXHAUSTED);
    assert_ok(work_queue_push(queue, &d.item, &err));
    sem_post(&g.released);
    sem_wait(&g.busy);
    assert_ok(work_queue_push(queue, &c.item, &err) && work_queue_push(queue, &e.item, &err));
    release_and_stop(&g, queue);
    assert_string_equal(g.groups, "a;bd;ce;");
}

TEST(an_empty_queue_takes_an_item_of_any_cost) {
    error err;
    gate g = {0};
    work_queue *queue = start_busy(&g, 10);
    letter_item huge = {{.cost = 1000}, 'b'};
    assert_ok(work_queue_push(queue, &huge.item, &err));
    release_and_stop(&g, queue);
    assert_string_equal(g.groups, "a;b;");
}

enum { PRODUCERS = 3, ITEMS = 2000 };

typedef struct producer producer;

typedef struct {
    work_item item;
    producer *owner;
} owned_item;

struct producer {
    work_queue *queue;
    thread thread;
    owned_item items[ITEMS];
    size_t handled_in_order;
};

static void count_in_order(void *context, work_item *items) {
    (void)context;
    for (; items; items = items->next) {
        producer *p = ((owned_item *)items)->owner;
        p->handled_in_order += (owned_item *)items == p->items + p->handled_in_order;
    }
}

static void *produce(void *context) {
    error err;
    producer *p = context;
    for (size_t i = 0; i < ITEMS; i++) {
        p->items[i] = (owned_item){{.cost = 1}, p};
        while (!work_queue_push(p->queue, &p->items[i].item, &err))
            sched_yield();
    }
    return NULL;
}

TEST(items_from_several_threads_all_arrive_in_each_ones_order) {
    static producer producers[PRODUCERS];
    error err;
    work_queue *queue = work_queue_start("items", 256, count_in_order, NULL, &err);
    assert_ok(queue);
    for (int i = 0; i < PRODUCERS; i++) {
        producers[i].queue = queue;
        assert_ok(thread_start(&producers[i].thread, "producer", produce, &producers[i], &err));
    }
    for (int i = 0; i < PRODUCERS; i++)
        thread_join(&producers[i].thread);
    work_queue_stop(queue);
    for (int i = 0; i < PRODUCERS; i++)
        assert_int_equal(producers[i].handled_in_order, ITEMS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_waits_is_handled_together_in_order_and_before_stopping),
        cmocka_unit_test(a_full_queue_refuses_until_it_is_emptied),
        cmocka_unit_test(an_empty_queue_takes_an_item_of_any_cost),
        cmocka_unit_test(items_from_several_threads_all_arrive_in_each_ones_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
