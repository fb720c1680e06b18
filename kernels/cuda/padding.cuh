/* Copies of matrices in the form that tensor cores want: rounded, and padded with zeros to whole
 * octets. An octet is 8 elements that lie at a multiple of VECTOR_BYTES, so it moves as vectors. */
#pragma once

#include "kernels/cuda/launch.cuh"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

constexpr unsigned OCTET = 8;

template <typename Element> struct alignas(VECTOR_BYTES) octet { Element values[OCTET]; };

/* Never 0, since cuBLASLt takes no empty matrix. */
static inline __host__ __device__ uint32_t padded(uint32_t size) {
    return size == 0 ? OCTET : (size + OCTET - 1) / OCTET * OCTET;
}

/* So that what follows an array is aligned too. */
static inline size_t aligned_floats(size_t floats) {
    return round_up(floats, BACKEND_ALIGNMENT / sizeof(float));
}

enum element_form { FORM_FP32, FORM_BF16_AS_FP32, FORM_BF16, FORM_FP16 };

/* Cards before sm_80 have no bf16 arithmetic. There a factor is rounded but stays fp32, as on the
 * CPU, which gives the same products at the speed of fp32. */
static inline element_form form_of(stream *s, precision_kind precision) {
    if (precision == PRECISION_BF16)
        return cuda_stream_of(s)->generation >= 8 ? FORM_BF16 : FORM_BF16_AS_FP32;
    return precision == PRECISION_FP16 ? FORM_FP16 : FORM_FP32;
}

static inline precision_kind stored_as(element_form form) {
    return form == FORM_BF16 ? PRECISION_BF16 : form == FORM_FP16 ? PRECISION_FP16 : PRECISION_FP32;
}

/* in[lines, length] -> out[out_lines, padded(length)]. In fp32, `out` may be `in`. */
struct padding {
    const float *in;
    size_t in_stride;
    uint32_t lines, length;
    void *out;
    size_t out_stride; /* in its own elements */
    uint32_t out_lines;
    element_form form;
};

static inline size_t octets_of(const padding &p) {
    return size_t{p.out_lines} * (padded(p.length) / OCTET);
}

template <typename Element, typename Round>
static __device__ void store_octet(void *out, size_t at, const octet<float> &x, Round round) {
    octet<Element> rounded;
#pragma unroll
    for (unsigned i = 0; i < OCTET; i++)
        rounded.values[i] = round(x.values[i]);
    static_cast<octet<Element> *>(out)[at] = rounded;
}

/* Writes the octet of `out` with this number, if there is one. */
static inline __device__ void pad_octet(const padding &p, size_t number) {
    size_t across = padded(p.length) / OCTET, line = number / across;
    size_t first = number % across * OCTET, at = (line * p.out_stride + first) / OCTET;
    if (line >= p.out_lines)
        return;
    octet<float> x;
#pragma unroll
    for (unsigned i = 0; i < OCTET; i++)
        x.values[i] =
            line < p.lines && first + i < p.length ? p.in[line * p.in_stride + first + i] : 0.0f;
    if (p.form == FORM_FP16)
        store_octet<__half>(p.out, at, x, [](float v) { return __float2half_rn(v); });
    else if (p.form == FORM_BF16)
        store_octet<__nv_bfloat16>(p.out, at, x, [](float v) { return __float2bfloat16_rn(v); });
    else if (p.form == FORM_BF16_AS_FP32)
        store_octet<float>(p.out, at, x, [](float v) { return round_to_bf16(v); });
    else
        store_octet<float>(p.out, at, x, [](float v) { return v; });
}

void cuda_pad(stream *s, const padding &p);
