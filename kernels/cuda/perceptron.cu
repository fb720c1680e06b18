/* perceptron: a kernel pads x, cuBLASLt computes each hidden layer with its bias and ReLU, and a
 * kernel adds the output to the logits. Every width is padded with zeros to whole octets.
 *
 *     packed:   weights 0 | bias 0 | weights 1 | bias 1 | ... | the output's weights
 *     scratch:  [rows, the input of each layer, side by side] | [rows, the last layer's results]
 *
 * The inputs are stored as the factors are. The last results are fp32, as on the CPU. cuBLASLt
 * wants a bias in the type of its layer's results, so in 16 bits all biases but the last are
 * rounded too. Each packed array has room for fp32, so that its place is the same on any card. */
#include "kernels/cuda/blas.h"
#include "kernels/cuda/padding.cuh"

constexpr unsigned ROW_THREADS = 32, BLOCK_ROWS = BLOCK_THREADS / ROW_THREADS;
constexpr unsigned MOST_ARRAYS = 2 * MOST_PERCEPTRON_LAYERS + 1;

/* Below this, no sum overflows unless the sizes of a unit's weights add up to 65,536. So no ReLU
 * has had a NaN to hide. */
constexpr float LARGEST_SAFE_VALUE = 0x1p112f;

static size_t weight_floats(const perceptron_shape &shape, uint32_t layer) {
    return aligned_floats(size_t{padded(shape.widths[layer + 1])} * padded(shape.widths[layer]));
}

static size_t layer_floats(const perceptron_shape &shape, uint32_t layer) {
    return weight_floats(shape, layer) + aligned_floats(padded(shape.widths[layer + 1]));
}

static uint32_t last_width(const perceptron_shape &shape) {
    return padded(shape.widths[shape.layers]);
}

static size_t inputs_width(const perceptron_shape &shape) {
    size_t width = 0;
    for (uint32_t layer = 0; layer < shape.layers; layer++)
        width += padded(shape.widths[layer]);
    return width;
}

static element_form form_of_results(const perceptron_shape &shape, uint32_t layer,
                                    element_form factors) {
    return layer + 1 == shape.layers || factors == FORM_BF16_AS_FP32 ? FORM_FP32 : factors;
}

size_t cuda_packed_perceptron_floats(const perceptron_shape *shape) {
    size_t floats = aligned_floats(last_width(*shape));
    for (uint32_t layer = 0; layer < shape->layers; layer++)
        floats += layer_floats(*shape, layer);
    return floats;
}

size_t cuda_perceptron_scratch_floats(const perceptron_shape *shape, uint32_t rows) {
    return aligned_floats(rows * inputs_width(*shape)) +
           aligned_floats(size_t{rows} * last_width(*shape));
}

/* Array i takes the blocks from starts[i] up to starts[i + 1]. */
struct packing {
    padding arrays[MOST_ARRAYS];
    uint32_t starts[MOST_ARRAYS + 1], count;
};

static_assert(sizeof(packing) <= 4096, "a kernel's arguments fit in 4 KiB");

static __global__ void pack_arrays(packing all) {
    unsigned i = 0;
    while (blockIdx.x >= all.starts[i + 1])
        i++;
    padding own = all.arrays[i];
    pad_octet(own, thread_number() - size_t{all.starts[i]} * BLOCK_THREADS);
}

static void add_array(packing *all, const padding &array) {
    auto blocks = static_cast<uint32_t>(divide_up(octets_of(array), BLOCK_THREADS));
    all->starts[all->count + 1] = all->starts[all->count] + blocks;
    all->arrays[all->count++] = array;
}

void cuda_pack_perceptron(stream *s, const perceptron_shape *shape,
                          const perceptron_weights *weights, float *storage) {
    assume_perceptron_shape(shape);
    element_form form = form_of(s, shape->precision);
    packing all = {};
    for (uint32_t i = 0; i < shape->layers; i++) {
        uint32_t k = shape->widths[i], n = shape->widths[i + 1];
        add_array(&all, {weights->weights[i], k, n, k, storage, padded(k), padded(n), form});
        add_array(&all, {weights->biases[i], 0, 1, n, storage + weight_floats(*shape, i), 0, 1,
                         form_of_results(*shape, i, form)});
        storage += layer_floats(*shape, i);
    }
    add_array(&all, {weights->output_weights, 0, 1, shape->widths[shape->layers], storage, 0, 1,
                     FORM_FP32});
    launch(s, "launch pack_perceptron", pack_arrays, all.starts[all.count], dim3(BLOCK_THREADS),
           all);
}

/* What the layers leave in the scratch, and what becomes of it. */
struct activations {
    char *inputs;
    float *last;
    size_t inputs_width, last_width;
    const float *output_weights;
    float *logits;
    uint32_t rows;
};

/* A thread's octets of one row. */
template <typename Element> static __device__ bool are_safe(const Element *row, size_t width) {
    bool safe = true;
    for (size_t at = threadIdx.x; at < width / OCTET; at += ROW_THREADS) {
        octet<Element> x = reinterpret_cast<const octet<Element> *>(row)[at];
#pragma unroll
        for (unsigned i = 0; i < OCTET; i++)
            safe &= fabsf(static_cast<float>(x.values[i])) <= LARGEST_SAFE_VALUE;
    }
    return safe;
}

static __device__ float share_of_output(const activations &a, size_t row) {
    const auto *last = reinterpret_cast<const octet<float> *>(a.last + row * a.last_width);
    const auto *weights = reinterpret_cast<const octet<float> *>(a.output_weights);
    float share = 0.0f;
    for (size_t at = threadIdx.x; at < a.last_width / OCTET; at += ROW_THREADS) {
        octet<float> x = last[at], w = weights[at];
#pragma unroll
        for (unsigned i = 0; i < OCTET; i++)
            share += x.values[i] <= LARGEST_SAFE_VALUE ? x.values[i] * w.values[i] : NAN;
    }
    return share;
}

/* A block is [BLOCK_ROWS, ROW_THREADS]: a row's threads take its octets in turn, and the first adds
 * up their shares. The order depends only on the last width. */
template <typename Element> static __global__ void add_output(activations a) {
    __shared__ float shares[BLOCK_ROWS][ROW_THREADS];
    size_t row = size_t{blockIdx.x} * BLOCK_ROWS + threadIdx.y;
    if (row < a.rows) {
        const Element *inputs = reinterpret_cast<const Element *>(a.inputs) + row * a.inputs_width;
        float share = share_of_output(a, row);
        shares[threadIdx.y][threadIdx.x] = are_safe(inputs, a.inputs_width) ? share : NAN;
    }
    __syncthreads();
    if (row >= a.rows || threadIdx.x > 0)
        return;
    float sum = 0.0f;
    for (float share : shares[threadIdx.y])
        sum += share;
    a.logits[row] += sum;
}

/* Returns where the next layer's input starts. No sum is split, so a layer is one kernel. */
static char *run_layer(stream *s, const perceptron_shape &shape, uint32_t layer,
                       const float *packed, const activations &a, char *input) {
    element_form form = form_of(s, shape.precision);
    bool is_last = layer + 1 == shape.layers;
    blas_product p = {};
    p.m = a.rows;
    p.k = padded(shape.widths[layer]);
    p.n = padded(shape.widths[layer + 1]);
    p.a = {input, a.inputs_width, false};
    p.b = {packed, p.k, true};
    p.factors = stored_as(form);
    p.results = stored_as(form_of_results(shape, layer, form));
    char *next = input + p.k * (p.factors == PRECISION_FP32 ? sizeof(float) : sizeof(__half));
    p.out = is_last ? static_cast<void *>(a.last) : next;
    p.out_stride = is_last ? a.last_width : a.inputs_width;
    p.bias = packed + weight_floats(shape, layer);
    p.relu = true;
    blas_multiply(cuda_stream_of(s), &p);
    if (!is_last && form == FORM_BF16_AS_FP32)
        cuda_pad(s, {static_cast<float *>(p.out), p.out_stride, p.m, p.n, p.out, p.out_stride, p.m,
                     form});
    return next;
}

void cuda_perceptron(stream *s, const perceptron_args *args) {
    assume_perceptron(args);
    const perceptron_shape &shape = *args->shape;
    if (args->rows == 0)
        return;
    element_form form = form_of(s, shape.precision);
    size_t width = inputs_width(shape);
    activations a = {reinterpret_cast<char *>(args->scratch),
                     args->scratch + aligned_floats(args->rows * width),
                     width,
                     last_width(shape),
                     nullptr,
                     args->logits,
                     args->rows};
    cuda_pad(s, {args->x, args->x_stride, a.rows, shape.widths[0], a.inputs, width, a.rows, form});
    const float *packed = args->packed;
    char *input = a.inputs;
    for (uint32_t layer = 0; layer < shape.layers; layer++) {
        input = run_layer(s, shape, layer, packed, a, input);
        packed += layer_floats(shape, layer);
    }
    a.output_weights = packed;
    auto *kernel = form == FORM_FP16   ? add_output<__half>
                   : form == FORM_BF16 ? add_output<__nv_bfloat16>
                                       : add_output<float>;
    launch(s, "launch perceptron", kernel, divide_up(a.rows, BLOCK_ROWS),
           dim3(ROW_THREADS, BLOCK_ROWS), a);
}
