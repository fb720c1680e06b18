#include "base/threads/priority.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/threads/work_queue.h"

#include <sched.h>
#include <semaphore.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { NICEST = 19, NICENESS_OF_LOW = 10 };

/* The shortest there is. A thread that wakes may have to wait out the running one's slice, which
 * is otherwise milliseconds. Linux before 6.12 ignores it. */
enum { SLICE_NANOSECONDS = 100000 };

/* The kernel's sched_attr, which only newer C libraries declare. */
typedef struct {
    uint32_t size, policy;
    uint64_t flags;
    int32_t niceness;
    uint32_t real_time_priority;
    uint64_t slice, deadline, period;
} scheduling;

static _Thread_local bool is_lowered;
static _Thread_local double next_look;

/* A thread of the batch class never takes the core from another by waking. */
void priority_lower(priority level) {
    int policy = sched_getscheduler(0);
    int usual = getpriority(PRIO_PROCESS, (id_t)getpid()), own = getpriority(PRIO_PROCESS, 0);
    int wanted = level == PRIORITY_LOW ? usual + NICENESS_OF_LOW : usual + NICEST;
    scheduling s = {sizeof s, SCHED_BATCH, .niceness = wanted < NICEST ? wanted : NICEST,
                    .slice = SLICE_NANOSECONDS};
    if ((policy == SCHED_OTHER || policy == SCHED_BATCH) && s.niceness > own)
        syscall(SYS_sched_setattr, 0, &s, 0);
    is_lowered = true;
}

/* Linux sees that a slice has ended only when it next counts the thread's time, which may be a
 * whole tick of 4 ms later. Asking for that time makes it count now. Unlike sched_yield, this does
 * not give up the rest of the thread's share. */
void priority_give_way(void) {
    if (!is_lowered || clock_seconds() < next_look)
        return;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &(struct timespec){0});
    next_look = clock_seconds() + SLICE_NANOSECONDS * 1e-9;
}

struct priority_runner {
    priority level;
    work_queue *queue;
    sem_t done;
};

typedef struct {
    work_item item;
    priority_work *work;
    void *context;
    error *err;
    bool ok;
} errand;

static void run_errand(void *context, work_item *item) {
    priority_runner *runner = context;
    errand *e = (errand *)item;
    priority_lower(runner->level);
    e->ok = e->work(e->context, e->err);
    sem_post(&runner->done);
}

priority_runner *priority_runner_start(const char *name, priority level, error *err) {
    priority_runner *runner = memory_zeroed(1, sizeof *runner, err);
    if (!runner)
        return NULL;
    runner->level = level;
    sem_init(&runner->done, 0, 0);
    runner->queue = work_queue_start(name, 1, run_errand, runner, err);
    if (runner->queue)
        return runner;
    priority_runner_stop(runner);
    return NULL;
}

void priority_runner_stop(priority_runner *runner) {
    if (!runner)
        return;
    work_queue_stop(runner->queue);
    sem_destroy(&runner->done);
    free(runner);
}

bool priority_runner_run(priority_runner *runner, priority_work *work, void *context, error *err) {
    errand e = {.work = work, .context = context, .err = err};
    if (!work_queue_push(runner->queue, &e.item, err))
        return false;
    while (sem_wait(&runner->done) != 0)
        continue; /* a signal's handler ran */
    return e.ok;
}
