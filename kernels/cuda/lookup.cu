/* lookup. A block has one example, and takes its ids a turn at a time: first a thread for each id
 * finds its row, and then a thread for each piece pools those rows.
 *
 * Only rows and buckets are read by __ldg, 16 bytes at once. A test of the machine code relies on
 * that. */
#include "kernels/cuda/probe.cuh"

constexpr unsigned EXAMPLE_THREADS = 128, IDS_IN_A_TURN = 256;

namespace {

/* An example's ids are those of the shared fields, and then its own. A position counts them. */
struct example_ids {
    const uint32_t *shared_cells, *own_cells;
    uint32_t shared_fields, shared_count, own_first;

    /* The position of a field's first id; for the count of fields, the end. */
    __device__ uint32_t start_of(uint32_t field) const {
        return field < shared_fields ? shared_cells[field]
                                     : own_cells[field] - own_first + shared_count;
    }

    /* Its number among all ids of the request. */
    __device__ uint32_t number_at(uint32_t position) const {
        return position < shared_count ? position : position - shared_count + own_first;
    }

    /* Shared ids are reported by example 0 alone. */
    __device__ bool reports(uint32_t position) const {
        return blockIdx.x == 0 || position >= shared_count;
    }
};

/* Some neighbouring positions, and their rows; a row is null for an id that was not found. */
struct turn {
    uint32_t first, end;
    const float4 **rows;
};

} // namespace

template <typename Item>
static __device__ const Item *array_at(const lookup_args &a, uint32_t word) {
    return reinterpret_cast<const Item *>(reinterpret_cast<const uint32_t *>(a.request) + word);
}

static __device__ example_ids ids_of_example(const lookup_args &a) {
    const uint32_t *cells = array_at<uint32_t>(a, a.request->offsets);
    const uint32_t *own = cells + size_t{blockIdx.x} * a.field_count;
    uint32_t shared = a.request->shared_fields;
    return {cells, own, shared, cells[shared], own[shared]};
}

static __device__ uint32_t field_at(const lookup_args &a, const example_ids &ids,
                                    uint32_t position) {
    uint32_t low = 0, high = a.field_count;
    while (high - low > 1) {
        uint32_t middle = (low + high) / 2;
        if (ids.start_of(middle) <= position)
            low = middle;
        else
            high = middle;
    }
    return low;
}

static __device__ float4 *kept_row(const lookup_args &a, uint32_t number) {
    return reinterpret_cast<float4 *>(a.id_rows) + size_t{number} * a.row_quads;
}

static __device__ const float4 *find_row(const lookup_args &a, const example_ids &ids,
                                         uint32_t position) {
    uint32_t number = ids.number_at(position);
    if (!a.buckets)
        return kept_row(a, number);
    uint32_t slot =
        find_slot(a.buckets, a.request->index, array_at<uint64_t>(a, a.request->ids)[number],
                  a.fields[field_at(a, ids, position)].table);
    if (ids.reports(position))
        a.statuses[number] = slot == NO_ROW ? ID_MISSED : ID_FOUND;
    return slot == NO_ROW ? nullptr
                          : reinterpret_cast<const float4 *>(a.slots + slot * a.slot_stride);
}

static __device__ float4 load_quad(const float4 *row, uint32_t quad) {
    return row ? __ldg(row + quad) : float4{0.0f, 0.0f, 0.0f, 0.0f};
}

/* A second pass must see these rows as they are now, whatever has become of their slots by then. */
static __device__ void keep_rows(const lookup_args &a, const example_ids &ids, turn t) {
    for (uint32_t i = threadIdx.x; i < (t.end - t.first) * a.row_quads; i += EXAMPLE_THREADS) {
        uint32_t row = i / a.row_quads, quad = i % a.row_quads;
        if (ids.reports(t.first + row))
            kept_row(a, ids.number_at(t.first + row))[quad] = load_quad(t.rows[row], quad);
    }
}

/* As the host's pooling_share and weighted_pooling_share. */
static __device__ float share_in_mean(const float *weights, uint32_t count) {
    float total = weights ? 0.0f : static_cast<float>(count);
    for (uint32_t i = 0; weights && i < count; i++)
        total += fabsf(weights[i]);
    return total > 0.0f ? 1.0f / total : 1.0f;
}

/* Adds one quad of each row that the field has in this turn, in order. */
static __device__ float4 pool(const lookup_args &a, const example_ids &ids, turn t, uint32_t field,
                              uint32_t quad, float4 total) {
    uint32_t start = ids.start_of(field), end = ids.start_of(field + 1);
    uint32_t from = start > t.first ? start : t.first, to = end < t.end ? end : t.end;
    if (from >= to)
        return total;
    uint32_t given = a.request->id_weights;
    const float *weights = given ? array_at<float>(a, given) + ids.number_at(start) : nullptr;
    float share = a.fields[field].takes_mean ? share_in_mean(weights, end - start) : 1.0f;
#pragma unroll 4
    for (uint32_t position = from; position < to; position++) {
        float4 row = load_quad(t.rows[position - t.first], quad);
        float weight = weights ? share * weights[position - start] : share;
        total = {total.x + weight * row.x, total.y + weight * row.y, total.z + weight * row.z,
                 total.w + weight * row.w};
    }
    return total;
}

static __device__ float element_of(float4 quad, uint32_t place) {
    return place == 0 ? quad.x : place == 1 ? quad.y : place == 2 ? quad.z : quad.w;
}

static __device__ float *vectors_of_example(const lookup_args &a) {
    return a.vectors + blockIdx.x * a.vector_stride;
}

/* Vectors lie end to end at any width, so they are written a float at a time. */
static __device__ void pool_vector(const lookup_args &a, const example_ids &ids, turn t,
                                   lookup_piece piece) {
    float *out = vectors_of_example(a) + a.fields[piece.field].column + piece.first;
    uint32_t width = a.fields[piece.field].width - piece.first;
    float4 total = {0.0f, 0.0f, 0.0f, 0.0f};
    if (t.first > 0)
        total = {out[0], width > 1 ? out[1] : 0.0f, width > 2 ? out[2] : 0.0f,
                 width > 3 ? out[3] : 0.0f};
    total = pool(a, ids, t, piece.field, piece.first / QUAD, total);
#pragma unroll
    for (uint32_t place = 0; place < QUAD; place++)
        if (place < width)
            out[place] = element_of(total, place);
}

/* This and the next two return the thread's share of the logit. */
static __device__ float pool_pieces(const lookup_args &a, const example_ids &ids, turn t) {
    float wide = 0.0f;
    for (uint32_t i = threadIdx.x; i < a.piece_count; i += EXAMPLE_THREADS) {
        lookup_piece piece = a.pieces[i];
        if (piece.first != NO_PLACE)
            pool_vector(a, ids, t, piece);
        else
            wide += element_of(pool(a, ids, t, piece.field, a.wide_column / QUAD, float4{}),
                               a.wide_column % QUAD);
    }
    return wide;
}

static __device__ float take_numbers(const lookup_args &a) {
    size_t first = size_t{blockIdx.x} * a.number_count;
    float wide = 0.0f;
    for (uint32_t i = threadIdx.x; i < a.number_count; i += EXAMPLE_THREADS) {
        lookup_number plan = a.number_plans[i];
        float x = array_at<float>(a, a.request->numbers)[first + i];
        if (plan.mean != NO_PLACE)
            x = standardized(x, a.parameters[plan.mean], a.parameters[plan.deviation]);
        a.numbers[first + i] = x;
        if (plan.column != NO_PLACE)
            vectors_of_example(a)[plan.column] = x;
        if (plan.wide_weight != NO_PLACE)
            wide += x * a.parameters[plan.wide_weight];
    }
    return wide;
}

/* Each value meets the sum of those before it, as in pair_dot. */
static __device__ float sum_pairs(const lookup_args &a) {
    float pairs = 0.0f;
    for (uint32_t column = threadIdx.x; column < a.pair_width; column += EXAMPLE_THREADS) {
        float total = 0.0f;
#pragma unroll 8
        for (uint32_t field = 0; field < a.paired; field++) {
            float value = vectors_of_example(a)[field * a.pair_width + column];
            pairs += total * value;
            total += value;
        }
    }
    return pairs;
}

/* An example with no ids still has one turn, which clears its vectors. */
static __global__ void __launch_bounds__(EXAMPLE_THREADS) lookup(lookup_args a) {
    __shared__ const float4 *rows[IDS_IN_A_TURN];
    __shared__ float shares[EXAMPLE_THREADS];
    if (blockIdx.x >= a.request->examples)
        return;
    example_ids ids = ids_of_example(a);
    uint32_t count = ids.start_of(a.field_count);
    float share = take_numbers(a);
    for (uint32_t first = 0; first == 0 || first < count; first += IDS_IN_A_TURN) {
        turn t = {first, count - first < IDS_IN_A_TURN ? count : first + IDS_IN_A_TURN, rows};
        for (uint32_t position = first + threadIdx.x; position < t.end; position += EXAMPLE_THREADS)
            rows[position - first] = find_row(a, ids, position);
        __syncthreads();
        share += pool_pieces(a, ids, t);
        if (a.buckets)
            keep_rows(a, ids, t);
        __syncthreads();
    }
    shares[threadIdx.x] = share + sum_pairs(a);
    __syncthreads();
    if (threadIdx.x > 0)
        return;
    float logit = 0.0f;
    for (float part : shares)
        logit += part;
    a.logits[blockIdx.x] = logit + *a.bias;
}

void cuda_lookup(stream *s, const lookup_args *args) {
    assert(args->slot_stride % QUAD == 0 && args->wide_column < args->row_quads * QUAD);
    assert(!args->buckets || args->row_quads * QUAD <= args->slot_stride);
    launch(s, "launch lookup", lookup, args->most_examples, dim3(EXAMPLE_THREADS), *args);
}
