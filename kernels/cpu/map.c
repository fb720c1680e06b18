/* map: cuts the matrix into blocks, each a few whole rows or a stretch of one long row. */
#include "kernels/cpu/operations.h"

#include "base/memory.h"

enum { BLOCK_FLOATS = 2048 };

typedef struct {
    const map_args *args;
    const loop_set *loops;
    size_t block_rows, stretches;
} map_job;

/* A formula's loop reads every operand along the row, so a single column is spread into `room`. */
static void spread_column(const map_args *block, operand *o, float *room) {
    for (size_t r = 0; r < block->rows; r++) {
        float value = *operand_row(o, r);
        for (size_t c = 0; c < block->columns; c++)
            room[r * block->columns + c] = value;
    }
    *o = (operand){.data = room, .stride = block->columns};
}

/* An operand that is not read only needs a valid address. */
static void move_to_block(const map_args *block, operand *o, size_t row, size_t column,
                          float *room) {
    if (!o->data) {
        *o = (operand){.data = block->out, .stride = block->out_stride};
        return;
    }
    if (o->rows)
        o->rows += row;
    else
        o->data += row * o->stride;
    if (o->one_column)
        spread_column(block, o, room);
    else
        o->data += column;
}

/* Narrow rows would leave vectors empty. */
static void join_contiguous_rows(map_args *block) {
    bool contiguous = block->out_stride == block->columns;
    for (size_t i = 0; i < MAP_OPERANDS; i++)
        contiguous = contiguous && block->in[i].stride == block->columns && !block->in[i].rows;
    if (contiguous) {
        block->columns *= block->rows;
        block->rows = 1;
    }
}

static void map_range(const void *context, size_t begin, size_t end) {
    const map_job *job = context;
    const map_args *a = job->args;
    _Alignas(64) float room[MAP_OPERANDS][BLOCK_FLOATS];
    for (size_t unit = begin; unit < end; unit++) {
        size_t row = unit / job->stretches * job->block_rows;
        size_t column = unit % job->stretches * BLOCK_FLOATS;
        map_args block = *a;
        block.rule.first_position += row * a->columns + column;
        block.out += row * a->out_stride + column;
        block.rows = (uint32_t)size_min(job->block_rows, a->rows - row);
        block.columns = (uint32_t)size_min(BLOCK_FLOATS, a->columns - column);
        for (size_t i = 0; i < MAP_OPERANDS; i++)
            move_to_block(&block, &block.in[i], row, column, room[i]);
        join_contiguous_rows(&block);
        job->loops->map_block(&block);
    }
}

void cpu_map(stream *s, const map_args *args) {
    assume_map(args);
    if (args->columns == 0)
        return;
    map_job job = {args, cpu_variant_of(s)->loops, size_max(BLOCK_FLOATS / args->columns, 1),
                   divide_up(args->columns, BLOCK_FLOATS)};
    cpu_split(s, divide_up(args->rows, job.block_rows) * job.stretches,
              size_min(job.block_rows * args->columns, BLOCK_FLOATS), map_range, &job);
}
