/* A back end: one table of memory calls and operations, filled by cpu/ and by cuda/.
 *
 * Operations are queued on a stream and run in order. Every pointer in their arguments is to device
 * memory; strides count floats; a count of 0 is legal. They report nothing: the first failure is
 * kept for `synchronize`. Each is deterministic, whatever the threads or the timing. */
#pragma once

#include "base/error.h"
#include "kernels/formulas/elements.h"
#include "kernels/formulas/normalization.h"
#include "kernels/formulas/optimizers.h"
#include "kernels/formulas/precision.h"

#include <stddef.h>
#include <stdint.h>

/* Element (r, c) is data[r * stride + c], or data[c * stride + r] when transposed. */
typedef struct {
    const float *data;
    uint32_t rows, columns;
    size_t stride;
    bool transposed;
    precision_kind precision; /* fp32, but for what `pack` returns */
} matrix;

/* out = activation(start + a b). On the CPU each output is one chain over k, from its start: so a
 * row's bits depend neither on the other rows nor on how k is split over calls.
 * When b has 16 bits, a is rounded to the same precision; the sums, `start` and `out` stay fp32.
 *
 * In int8, each row of a and each column of b is scaled to bytes by a factor of its own, and
 * their exact sum is scaled back and added to the start. So k cannot be split freely. It is within
 * the limits below; a is not transposed, and b was. */
typedef struct {
    matrix a;            /* [m, k]; k may be 0 */
    matrix b;            /* [k, n], as `pack` returned it */
    const float *start;  /* [m, n], or NULL for zeros. May be `out`, with the same stride. */
    size_t start_stride; /* 0 repeats one row: a bias */
    float *out;
    size_t out_stride;
    activation_kind activation;
    float
        *scratch; /* unless b is fp32: aligned room for m * k floats, or a card's product_floats */
} gemm_args;

enum { MOST_INT8_DEPTH = 1 << 16 };

#define NO_ROW UINT32_MAX

/* For i < count: row to[i] of `out` = row from[i] of `source`, bit for bit. A NULL list means i.
 * From NO_ROW come zeros; to NO_ROW goes nothing. No row is written twice. */
typedef struct {
    const float *source;
    size_t source_stride;
    const uint32_t *from;
    float *out;
    size_t out_stride;
    const uint32_t *to;
    uint32_t count, width;
} copy_rows_args;

/* Each row of `out` holds `sums_per_row` sums of `width` floats, side by side. Sum s of row r adds
 * weights[i] * (row items[i] of `source`) in order, for i from offsets[r * row_step + s * sum_step]
 * up to the offset `sum_step` further on. */
typedef struct {
    const uint32_t *offsets;
    uint32_t row_step, sum_step;
    const uint32_t *items; /* NULL for i itself */
    const float *weights;  /* NULL for ones */
    const float *source;
    size_t source_stride; /* may be less than `width`: with 1, items count floats */
    float *out;
    size_t out_stride;
    uint32_t rows, sums_per_row, width;
    bool accumulate; /* start from `out`, not from zeros */
} gather_sum_args;

/* Each row of `x` starts with `fields` vectors of `width` floats. A row's results are the dot
 * products of its pairs of vectors, in the order (1, 0), (2, 0), (2, 1), (3, 0) and so on; or,
 * without `each_pair`, their sum alone.
 * Without `gradient`, a row of `out` is the results. With the results' gradient, it is the
 * gradient of the vectors. */
typedef struct {
    const float *x;
    size_t x_stride;
    const float *gradient;
    size_t gradient_stride;
    float *out;
    size_t out_stride;
    uint32_t rows, fields, width;
    bool each_pair;
    bool accumulate; /* add to `out` */
} pair_dot_args;

/* Element (r, c) is data[r * stride + c], so a stride of 0 repeats one row. */
typedef struct {
    const float *data; /* NULL for an operand that the formula does not read */
    size_t stride;
    bool one_column;      /* every element of row r is data[r * stride] */
    const uint32_t *rows; /* unless NULL, rows[r] stands for r, and the operand is not `out` */
} operand;

/* out(r, c) = map_element of the operands' elements (r, c), at the position r * columns + c. `out`
 * may be an operand, but may not overlap one in part. */
typedef struct {
    map_rule rule;
    operand in[MAP_OPERANDS];
    float *out;
    size_t out_stride;
    uint32_t rows, columns;
    bool accumulate; /* add to `out` */
} map_args;

/* out[c] = the sum of column c of `x`, or of x times y element by element. On the CPU it is one
 * chain down the rows, so its bits do not depend on how they are split over calls. */
typedef struct {
    const float *x, *y; /* `y` may be NULL */
    size_t stride;      /* of both */
    float *out;
    uint32_t rows, columns;
    bool accumulate; /* start from `out`, not from zeros */
} column_sum_args;

/* Gives each column a mean of 0 and a variance of 1. Every matrix is dense, with `columns` columns.
 *
 * In scoring, `groups` is NULL, and the mean and the variance are those in `running`. In training,
 * group g is the rows from groups[g] up to groups[g + 1], and the groups cover all rows. A group
 * of at least LEAST_NORMALIZED_ROWS uses its own mean and variance, and these are folded into
 * `next_running`, group after group; a smaller one uses `running`. See gradient_inverse for
 * a column that does not vary.
 *
 * The backward has `gradient`, the gradient of the forward's output; `x` is then that output, and
 * `statistics` as the forward left it. Its `out` is the gradient of the forward's input. */
typedef struct {
    const float *x, *gradient;
    float *out; /* overlaps neither */
    uint32_t rows, columns;
    bool accumulate;      /* add to `out` */
    const float *running; /* RUNNING_ROWS rows */

    const uint32_t *groups;
    uint32_t group_count;
    float *statistics;    /* the back end's own: GROUP_STATISTICS rows for each group */
    float memory;         /* how many groups `next_running` is an average of; at least 1 */
    float *next_running;  /* the forward reads and writes it; it is not `running` */
    uint32_t *not_finite; /* the forward sets it to 1 if `next_running` overflows */
} normalize_args;

enum { GROUP_MEAN, GROUP_VARIANCE, GROUP_STATISTICS };

/* gradient[i] = the derivative by logits[i] of scale * (the weighted sum of the loglosses). */
typedef struct {
    const float *logits, *labels, *weights;
    float scale;
    float *gradient;
    uint32_t count;
} logloss_args;

/* One optimizer step. A row of `in` and `out` is `width` weights, then `width` floats for each of
 * the rule's state slots; a row of `gradient` is `width` floats. `out` may be `in`.
 * An `averaged` row starts with the weights' running averages instead, and ends with `width` more
 * floats: each weight's lead over its average. */
typedef struct {
    optimizer_rule rule;
    const float *in, *gradient;
    float *out;
    uint32_t rows, width;
    const float *squares; /* the sum of the whole step's squared gradients; NULL not to clip */
    uint32_t *not_finite; /* set to 1 if any result is NaN or infinite; never cleared */
    bool averaged;
} optimize_args;

typedef struct backend backend;
typedef struct card_operations card_operations;

/* A queue of work, used by one thread at a time. A back end's own stream starts with this. */
typedef struct stream {
    const backend *backend;
} stream;

typedef void range_function(const void *args, size_t begin, size_t end);

struct backend {
    const char *name;        /* "cpu" or "cuda" */
    const char *description; /* the instruction set or the card */
    bool shares_host_memory; /* device memory is host memory, and operations finish when called */
    bool multiplies_int8;
    const card_operations *card; /* NULL on the CPU; see card.h */

    /* Memory is aligned to BACKEND_ALIGNMENT and not cleared. Release it once no queued work uses
     * it; NULL is fine. Pinned memory is host memory that uploads and downloads can use. */
    void *(*allocate)(size_t bytes, error *err);
    void (*release)(void *memory);
    void *(*allocate_pinned)(size_t bytes, error *err);
    void (*release_pinned)(void *memory);

    /* The CPU spreads each operation over `threads`. Destroying waits for queued work. */
    stream *(*stream_create)(const backend *self, unsigned threads, error *err);
    void (*stream_destroy)(stream *s);

    /* Queued like operations: leave the pinned side alone until the stream is synchronised. */
    void (*upload)(stream *s, void *device, const void *pinned, size_t bytes);
    void (*download)(stream *s, void *pinned, const void *device, size_t bytes);

    /* Work queued on `s` from now on starts after all that `leader` holds now. Uses both streams;
     * the host does not wait. */
    void (*follow)(stream *s, stream *leader);

    /* Waits for the stream. Fails if anything queued on it, or on one it followed, has failed. */
    bool (*synchronize)(stream *s, error *err);

    /* Makes `b` fit to be a product's right side, rounded to `precision`, in aligned `storage` of
     * `packed_floats` floats. The result may still point into `b`, so keep both. */
    size_t (*packed_floats)(uint32_t rows, uint32_t columns, precision_kind precision);
    matrix (*pack)(stream *s, matrix b, precision_kind precision, float *storage);

    void (*gemm)(stream *s, const gemm_args *args);
    void (*copy_rows)(stream *s, const copy_rows_args *args);
    void (*gather_sum)(stream *s, const gather_sum_args *args);
    void (*pair_dot)(stream *s, const pair_dot_args *args);
    void (*map)(stream *s, const map_args *args);
    void (*column_sum)(stream *s, const column_sum_args *args);
    void (*normalize)(stream *s, const normalize_args *args);
    void (*logloss)(stream *s, const logloss_args *args);
    void (*optimize)(stream *s, const optimize_args *args);

    /* Optional; see stream_split. */
    void (*split)(stream *s, size_t count, size_t cost, range_function *run, const void *args);
};

/* Host work on the stream's threads, if it has any: calls `run` on ranges that cover [0, count),
 * and returns when all are done. `cost` is a rough count of the floats that one index touches. */
static inline void stream_split(stream *s, size_t count, size_t cost, range_function *run,
                                const void *args) {
    if (s->backend->split)
        s->backend->split(s, count, cost, run, args);
    else
        run(args, 0, count);
}

enum { BACKEND_ALIGNMENT = 256 };

/* A plug-in exports one function of this type and name. It refuses an `abi` other than its own, so
 * raise BACKEND_ABI with every change to this file or to card.h. The table lives as long as the
 * process, which uses one card: of those that are visible, the one at `turn` modulo their count. */
typedef const backend *backend_open_function(uint32_t abi, uint32_t turn, error *err);
#define BACKEND_OPEN_SYMBOL "clickd_backend_open"
enum { BACKEND_ABI = 8 };
