/* Products: walking the tile over the output. Where a processor has no tile for 16 bits, the
 * factors are rounded and stay floats, which gives the same bits. */
#include "kernels/cpu/operations.h"

#include "base/threads/priority.h"

/* A block of the left side stays in the level 2 cache while the panels pass over it. */
enum { BLOCK_ROWS = 22 * TILE_ROWS, BLOCK_DEPTH = 512 };

typedef struct {
    gemm_args args; /* with both sides in words */
    const tile_set *tiles;
    size_t blocks, strips; /* of rows, and columns of tiles */
    size_t block_depth;
} gemm_job;

static size_t row_step(const matrix *m) {
    return m->transposed ? 1 : m->stride;
}

static size_t column_step(const matrix *m) {
    return m->transposed ? m->stride : 1;
}

/* A tile that hangs over the last column works in a scratch block. */
static void run_ragged(tile_function *run, tile_args tile, size_t rows, size_t columns) {
    enum { WIDEST = MOST_TILE_PANELS * PANEL };
    float scratch[TILE_ROWS * WIDEST] = {0};
    float *out = tile.out;
    size_t out_stride = tile.out_stride;
    for (size_t r = 0; tile.start && r < rows; r++)
        memcpy(scratch + r * WIDEST, tile.start + r * tile.start_stride, columns * sizeof(float));
    tile.start = tile.out = scratch;
    tile.start_stride = tile.out_stride = WIDEST;
    run(&tile);
    for (size_t r = 0; r < rows; r++)
        memcpy(out + r * out_stride, scratch + r * WIDEST, columns * sizeof(float));
}

/* Later stretches of k go on from what the earlier ones stored, so the chain is unbroken. */
static tile_args first_tile(const gemm_job *job, size_t row, size_t column, size_t k) {
    const gemm_args *g = &job->args;
    tile_args tile = {
        .a_row_step = row_step(&g->a),
        .a_depth_step = column_step(&g->a),
        .panel_stride = g->b.stride,
        .depth = size_min(job->block_depth, g->a.columns - k),
        .out = g->out + row * g->out_stride + column,
        .out_stride = g->out_stride,
        .start_stride = k > 0 ? g->out_stride : g->start_stride,
    };
    if (tile.depth > 0) {
        tile.a = g->a.data + row * tile.a_row_step + k * tile.a_depth_step;
        tile.b = g->b.data + column / PANEL * g->b.stride + k * PANEL;
    }
    if (k > 0)
        tile.start = tile.out;
    else if (g->start)
        tile.start = g->start + row * g->start_stride + column;
    tile.relu = g->activation == ACTIVATION_RELU && k + tile.depth == g->a.columns;
    return tile;
}

/* The last two tiles share their rows, so that neither is flat. */
static size_t rows_of_next_tile(size_t left) {
    return left <= TILE_ROWS ? left : size_min(TILE_ROWS, divide_up(left, 2));
}

static void move_down(tile_args *tile, size_t rows) {
    tile->out += rows * tile->out_stride;
    if (tile->a)
        tile->a += rows * tile->a_row_step;
    if (tile->start)
        tile->start += rows * tile->start_stride;
}

/* A model's weights outgrow the level 2 cache, and the first tile of each strip would wait for
 * them. So a strip's tiles share out the fetching of the next. After a layer's last strip, that is
 * the next layer's first. */
static const char *share_of_next_strip(const tile_args *tile, size_t panels, size_t number) {
    size_t panel = number / WORDS_PER_PREFETCH, part = number % WORDS_PER_PREFETCH;
    size_t floats =
        (panels + panel) * tile->panel_stride + part * tile->depth * PANEL / WORDS_PER_PREFETCH;
    return address_beyond(tile->b, panel < panels ? floats * sizeof(float) : 0);
}

/* The strips are of much the same width, since a narrow tile has too few sums to be fast. */
static size_t first_column_of(const gemm_job *job, size_t strip) {
    size_t panels = divide_up(job->args.b.columns, PANEL);
    return size_min(divide_up(panels * strip, job->strips) * PANEL, job->args.b.columns);
}

static void run_strip(const gemm_job *job, size_t block, size_t strip, size_t k) {
    size_t column = first_column_of(job, strip), columns = first_column_of(job, strip + 1) - column;
    size_t panels = divide_up(columns, PANEL);
    size_t row = job->args.a.rows * block / job->blocks;
    size_t left = job->args.a.rows * (block + 1) / job->blocks - row;
    tile_args tile = first_tile(job, row, column, k);
    for (size_t number = 0;; number++) {
        size_t rows = rows_of_next_tile(left);
        tile_function *run = job->tiles->run[panels - 1][rows - 1];
        tile.ahead = share_of_next_strip(&tile, panels, number);
        if (columns % PANEL == 0)
            run(&tile);
        else
            run_ragged(run, tile, rows, columns);
        left -= rows;
        if (left == 0)
            return;
        move_down(&tile, rows);
    }
}

/* A unit of work is one strip of one block of rows. */
static void run_units(const void *context, size_t begin, size_t end) {
    const gemm_job *job = context;
    size_t k = 0;
    do {
        for (size_t unit = begin; unit < end; unit++) {
            priority_give_way();
            run_strip(job, unit / job->strips, unit % job->strips, k);
        }
        k += job->block_depth;
    } while (k < job->args.a.columns);
}

static void run_column(const void *context, size_t begin, size_t end) {
    const gemm_job *job = context;
    for (size_t row = begin * COLUMN_ROWS; row < end * COLUMN_ROWS; row += COLUMN_ROWS) {
        tile_args tile = first_tile(job, row, 0, 0);
        job->tiles->column(&tile, size_min(COLUMN_ROWS, job->args.a.rows - row));
    }
}

/* Blocks are of one size. Where rows suffice, each thread gets whole ones, and so finds its own
 * results of the layer before in its own cache. */
static size_t block_count(const stream *s, size_t rows) {
    size_t threads = ((const cpu_stream *)s)->threads, blocks = divide_up(rows, BLOCK_ROWS);
    return rows >= threads * BLOCK_ROWS / 3 ? round_up(blocks, threads) : blocks;
}

void cpu_gemm(stream *s, const gemm_args *args) {
    assume_gemm(args);
    const tile_set *tiles = cpu_variant_of(s)->tiles[args->b.precision];
    gemm_job job = {*args, tiles, block_count(s, args->a.rows),
                    divide_up(args->b.columns, tiles->panels * PANEL), BLOCK_DEPTH};
    matrix *a = &job.args.a;
    *a = left_side_as(s, args, tiles->words);
    if (tiles->column && args->b.columns == 1 && a->columns > 0 && !a->transposed) {
        job.block_depth = a->columns;
        cpu_split(s, divide_up(a->rows, COLUMN_ROWS), (size_t)COLUMN_ROWS * a->columns / 2,
                  run_column, &job);
        return;
    }
    if (words_are_bytes(tiles->words)) {
        job.args.b.data += (size_t)BYTE_HEADER * PANEL;
        job.block_depth = a->columns; /* sums of integers cannot be stored half way */
    }
    size_t cost = size_min(a->rows, BLOCK_ROWS) * a->columns;
    cpu_split(s, job.blocks * job.strips, cost, run_units, &job);
}
