/* A CPU stream: the threads that share an operation, and the floating-point mode they run it in. */
#include "kernels/cpu/operations.h"

#include "base/memory.h"
#include "base/threads/priority.h"

#ifdef __x86_64__
#include <xmmintrin.h>

enum { FLUSH_SUBNORMALS = 0x8040 };
#define float_mode _mm_getcsr
#define set_float_mode(mode) _mm_setcsr((unsigned)(mode))
#elif defined(__aarch64__)
enum { FLUSH_SUBNORMALS = 1 << 24 };

static uint64_t float_mode(void) {
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}

static void set_float_mode(uint64_t mode) {
    __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
}
#else
enum { FLUSH_SUBNORMALS = 0 };
#define float_mode() 0
#define set_float_mode(mode) (void)(mode)
#endif

/* Less work than this is done sooner than another thread could take it. */
enum { LEAST_COST_OF_A_PART = 16384 };

typedef struct {
    range_function *run;
    const void *args;
    size_t count, parts;
} split_job;

stream *cpu_stream_create(const backend *self, unsigned threads, error *err) {
    cpu_stream *s = memory_zeroed(1, sizeof *s, err);
    if (!s)
        return NULL;
    *s = (cpu_stream){{self}, thread_pool_create(threads, err), threads};
    if (s->pool)
        return &s->base;
    free(s);
    return NULL;
}

void cpu_stream_destroy(stream *s) {
    if (s)
        thread_pool_destroy(((cpu_stream *)s)->pool);
    free(s);
}

/* Adam's averages of idle weights decay into subnormal numbers, which x86 computes slowly. Every
 * part flushes them to zero, so the bits do not depend on which thread ran it. */
static void run_part(const void *context, size_t part) {
    const split_job *job = context;
    uint64_t mode = float_mode();
    set_float_mode(mode | FLUSH_SUBNORMALS);
    job->run(job->args, job->count * part / job->parts, job->count * (part + 1) / job->parts);
    set_float_mode(mode);
}

void cpu_split(stream *s, size_t count, size_t cost, range_function *run, const void *args) {
    priority_give_way();
    const cpu_stream *own = (cpu_stream *)s;
    size_t parts = size_min(size_min(own->threads, count), count * cost / LEAST_COST_OF_A_PART);
    split_job job = {run, args, count, size_max(parts, 1)};
    if (parts > 1)
        thread_pool_run(own->pool, parts, run_part, &job);
    else if (count > 0)
        run_part(&job, 0);
}
