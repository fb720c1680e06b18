/* gemm: the left side gets the right side's precision, cuBLASLt multiplies, and at most one kernel
 * adds the start and applies the activation. cuBLASLt's own ReLU is not used, since it hides NaN.
 *
 * Tensor cores want every line of all three matrices to be whole, aligned vectors. So in 16 bits
 * the padded factors are multiplied, and unless `out` suits that, the product goes to the scratch:
 *
 *     scratch:  a, packed | the padded product */
#include "kernels/cuda/blas.h"
#include "kernels/cuda/padding.cuh"

/* out = activation(start + product). Either term may be null, or `out`. */
struct finishing {
    const float *product, *start;
    float *out;
    size_t product_stride, start_stride, out_stride;
    uint32_t rows, columns;
    activation_kind activation;
};

/* A thread for each of out[rows, columns]. */
static __global__ void finish_product(finishing f) {
    size_t row = thread_number() / f.columns, column = thread_number() % f.columns;
    if (row >= f.rows)
        return;
    float value = f.start ? f.start[row * f.start_stride + column] : 0.0f;
    if (f.product)
        value += f.product[row * f.product_stride + column];
    f.out[row * f.out_stride + column] = activate(f.activation, value);
}

size_t cuda_product_floats(uint32_t m, uint32_t k, uint32_t n) {
    return cuda_packed_floats(m, k, PRECISION_FP16) + size_t{padded(m)} * padded(n);
}

static bool is_vector_aligned(const float *address) {
    return reinterpret_cast<uintptr_t>(address) % VECTOR_BYTES == 0;
}

/* The rows of a need padding only where they lie side by side. */
static void pad_product(blas_product *p, const gemm_args &g) {
    p->m = g.a.transposed ? padded(p->m) : p->m;
    p->k = padded(p->k);
    p->n = padded(p->n);
    if (p->m == g.a.rows && p->n == g.b.columns && is_vector_aligned(g.out) &&
        g.out_stride * sizeof(float) % VECTOR_BYTES == 0)
        return;
    p->out = g.scratch + cuda_packed_floats(g.a.rows, g.a.columns, g.b.precision);
    p->out_stride = p->n;
}

/* Queues the packing of a. */
static blas_product product_of(stream *s, const gemm_args &g) {
    matrix a = cuda_pack(s, g.a, g.b.precision, g.scratch);
    blas_product p = {};
    p.m = a.rows;
    p.k = a.columns;
    p.n = g.b.columns;
    p.a = {a.data, a.stride, a.transposed};
    p.b = {g.b.data, g.b.stride, g.b.transposed};
    p.factors = stored_as(form_of(s, g.b.precision));
    p.results = PRECISION_FP32;
    p.out = g.out;
    p.out_stride = g.out_stride;
    p.may_split = true;
    if (p.factors != PRECISION_FP32)
        pad_product(&p, g);
    return p;
}

/* That is worth it only if it saves the last kernel. cuBLASLt's kernels for a product with a vector
 * are not known to take a bias. */
static bool fuses_bias(const gemm_args &g) {
    return g.start && g.start_stride == 0 && g.activation == ACTIVATION_NONE &&
           is_vector_aligned(g.start) && g.a.columns > 1 && g.b.columns > 1;
}

/* Takes from `rest` what cuBLASLt can do of it. */
static void multiply(stream *s, const gemm_args &g, finishing *rest) {
    blas_product p = product_of(s, g);
    if (p.out == g.out && (g.start == g.out || fuses_bias(g))) {
        p.add_to_out = g.start == g.out;
        p.bias = p.add_to_out ? nullptr : g.start;
        rest->start = nullptr;
    }
    blas_multiply(cuda_stream_of(s), &p);
    rest->product = static_cast<const float *>(p.out);
    rest->product_stride = p.out_stride;
}

void cuda_gemm(stream *s, const gemm_args *args) {
    assume_gemm(args);
    const gemm_args &g = *args;
    finishing rest = {nullptr,      g.start,  g.out,       0,           g.start_stride,
                      g.out_stride, g.a.rows, g.b.columns, g.activation};
    size_t outputs = size_t{rest.rows} * rest.columns;
    if (outputs > 0 && g.a.columns > 0)
        multiply(s, g, &rest);
    if (rest.product != rest.out || rest.start || rest.activation != ACTIVATION_NONE)
        launch_each(s, "launch gemm", finish_product, outputs, rest);
}
