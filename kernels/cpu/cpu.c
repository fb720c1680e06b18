/* The CPU's table, and those of its operations that only need cutting into ranges. */
#include "kernels/cpu/cpu.h"

#include "base/memory.h"
#include "kernels/cpu/operations.h"

#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>

const char *const instruction_set_names[] = {"auto", "portable", "avx2", "avx512", "neon", NULL};

static void *allocate(size_t bytes, error *err) {
    void *memory =
        aligned_alloc(BACKEND_ALIGNMENT, round_up(size_max(bytes, 1), BACKEND_ALIGNMENT));
    if (memory)
        memory_prefer_huge_pages(memory, bytes);
    else
        error_set(err, ERROR_FAILED, "out of memory for %zu bytes", bytes);
    return memory;
}

static void copy(stream *s, void *to, const void *from, size_t bytes) {
    (void)s;
    if (bytes > 0)
        memcpy(to, from, bytes);
}

/* Operations finish before they return, so there is nothing to wait for. */
static void follow(stream *s, stream *leader) {
    (void)s, (void)leader;
}

static bool synchronize(stream *s, error *err) {
    (void)s, (void)err;
    return true;
}

static const loop_set *loops_of(const stream *s) {
    return cpu_variant_of(s)->loops;
}

static void cpu_copy_rows(stream *s, const copy_rows_args *args) {
    assume_copy_rows(args);
    /* A row that is picked from a list is seldom in the processor's cache. */
    size_t cost = args->width + (args->from || args->to ? 2 * CHUNK : 0);
    if (args->width > 0)
        cpu_split(s, args->count, cost, loops_of(s)->copy_rows, args);
}

static void cpu_gather_sum(stream *s, const gather_sum_args *args) {
    assume_gather_sum(args);
    size_t cost = (size_t)args->sums_per_row * args->sum_step * size_max(args->width, CHUNK);
    cpu_split(s, args->rows, cost, loops_of(s)->gather_sum, args);
}

static void cpu_pair_dot(stream *s, const pair_dot_args *args) {
    assume_pair_dot(args);
    const loop_set *loops = loops_of(s);
    size_t floats = (size_t)args->fields * args->width;
    if (args->each_pair)
        cpu_split(s, args->rows, floats * args->fields / 2,
                  args->gradient ? loops->each_pair_gradient : loops->each_pair, args);
    else
        cpu_split(s, args->rows, floats, loops->pair_sum, args);
}

static void cpu_column_sum(stream *s, const column_sum_args *args) {
    assume_column_sum(args);
    cpu_split(s, divide_up(args->columns, SUMMED_COLUMNS), (size_t)args->rows * CHUNK,
              loops_of(s)->column_sum, args);
}

static void cpu_normalize(stream *s, const normalize_args *args) {
    assume_normalize(args);
    size_t groups = args->groups ? args->group_count : divide_up(args->rows, NORMALIZED_ROWS);
    if (groups == 0)
        return;
    size_t cost = 2 * args->rows / groups * size_min(args->columns, NORMALIZED_COLUMNS);
    cpu_split(s, groups * divide_up(args->columns, NORMALIZED_COLUMNS), cost,
              loops_of(s)->normalize, args);
    if (args->groups && !args->gradient)
        cpu_split(s, args->columns, groups, loops_of(s)->fold_statistics, args);
}

static void logloss_range(const void *context, size_t begin, size_t end) {
    const logloss_args a = *(const logloss_args *)context;
    for (size_t i = begin; i < end; i++)
        a.gradient[i] = logloss_gradient(a.logits[i], a.labels[i], a.weights[i], a.scale);
}

static void cpu_logloss(stream *s, const logloss_args *args) {
    cpu_split(s, args->count, 8, logloss_range, args);
}

static void cpu_optimize(stream *s, const optimize_args *args) {
    assume_optimize(args);
    cpu_split(s, (size_t)args->rows * args->width, 4, loops_of(s)->optimize, args);
}

#define CPU_TABLE(instructions)                                                                    \
    {                                                                                              \
        .name = "cpu", .description = (instructions), .shares_host_memory = true,                  \
        .multiplies_int8 = true, .allocate = allocate, .release = free,                            \
        .allocate_pinned = allocate, .release_pinned = free, .stream_create = cpu_stream_create,   \
        .stream_destroy = cpu_stream_destroy, .upload = copy, .download = copy, .follow = follow,  \
        .synchronize = synchronize, .packed_floats = cpu_packed_floats, .pack = cpu_pack,          \
        .gemm = cpu_gemm, .copy_rows = cpu_copy_rows, .gather_sum = cpu_gather_sum,                \
        .pair_dot = cpu_pair_dot, .map = cpu_map, .column_sum = cpu_column_sum,                    \
        .normalize = cpu_normalize, .logloss = cpu_logloss, .optimize = cpu_optimize,              \
        .split = cpu_split,                                                                        \
    }

#define CPU_VARIANT(set, loop_set)                                                                 \
    {                                                                                              \
        CPU_TABLE(#set), &(loop_set), {                                                            \
            &set##_tiles, &set##_tiles, &set##_tiles, &set##_int8_tiles                            \
        }                                                                                          \
    }

static cpu_variant variants[INSTRUCTION_SET_COUNT] = {
    [INSTRUCTIONS_PORTABLE] = CPU_VARIANT(portable, portable_loops),
#ifdef __x86_64__
    [INSTRUCTIONS_AVX2] = CPU_VARIANT(avx2, avx2_loops),
    [INSTRUCTIONS_AVX512] = CPU_VARIANT(avx512, avx512_loops),
#elif defined(__aarch64__)
    [INSTRUCTIONS_NEON] = CPU_VARIANT(neon, portable_loops),
#endif
};

/* Only some processors of a set have its instructions for bytes and for bf16. */
static void fit_tiles_to_the_processor(void) {
#ifdef __x86_64__
    cpu_variant *wide = &variants[INSTRUCTIONS_AVX512];
    if (!__builtin_cpu_supports("avx512vnni"))
        wide->tiles[PRECISION_INT8] = &avx2_int8_tiles;
    if (cpu_has(INSTRUCTIONS_AVX512) && __builtin_cpu_supports("avx512bf16") &&
        avx512_bf16_keeps_the_bits())
        wide->tiles[PRECISION_BF16] = &avx512_bf16_tiles;
#elif defined(__aarch64__)
    if (!(getauxval(AT_HWCAP) & HWCAP_ASIMDDP))
        variants[INSTRUCTIONS_NEON].tiles[PRECISION_INT8] = &portable_int8_tiles;
#endif
}

bool cpu_has(instruction_set instructions) {
#ifdef __x86_64__
    if (instructions == INSTRUCTIONS_AVX512)
        return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
               __builtin_cpu_supports("avx512vl");
    if (instructions == INSTRUCTIONS_AVX2)
        return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#endif
    return variants[instructions].loops != NULL;
}

instruction_set cpu_widest_instructions(void) {
    instruction_set widest = INSTRUCTION_SET_COUNT - 1;
    while (!cpu_has(widest))
        widest--;
    return widest;
}

const backend *cpu_backend(instruction_set instructions, error *err) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fit_tiles_to_the_processor);
    instruction_set widest = cpu_widest_instructions();
    if (instructions == INSTRUCTIONS_AUTO || cpu_has(instructions))
        return &variants[instructions == INSTRUCTIONS_AUTO ? widest : instructions].table;
    error_set(err, ERROR_FAILED, "this processor lacks %s; its widest instructions are %s",
              instruction_set_names[instructions], instruction_set_names[widest]);
    return NULL;
}
