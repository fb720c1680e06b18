/* pack. cuBLAS reads any layout, so only the precision changes. A matrix that is stored in 16 bits
 * keeps its `data` as a pointer to floats, but its `stride` counts 16-bit values. */
#include "kernels/cuda/launch.cuh"

#include "kernels/rounding.h"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

/* Tensor cores are fastest on lines that start at a multiple of 16 bytes. */
constexpr size_t LINE_ALIGNMENT = 8;

static __device__ void store(__half *out, float x) {
    *out = __float2half_rn(x);
}

static __device__ void store(__nv_bfloat16 *out, float x) {
    *out = __float2bfloat16_rn(x);
}

/* A thread for each of out[rows, columns]. Nothing reads the padding. */
template <typename Narrow> static __global__ void narrow(map_args a) {
    size_t row = thread_number() / a.columns, column = thread_number() % a.columns;
    if (row < a.rows)
        store(reinterpret_cast<Narrow *>(a.out) + row * a.out_stride + column,
              a.in[0].data[row * a.in[0].stride + column]);
}

/* A float for each element, as a product's `scratch` has. Storage that follows stays aligned. */
size_t cuda_packed_floats(uint32_t rows, uint32_t columns, precision_kind precision) {
    size_t floats = round_up(size_t{rows} * columns, BACKEND_ALIGNMENT / sizeof(float));
    return precision == PRECISION_FP32 ? 0 : floats;
}

matrix cuda_pack(stream *s, matrix b, precision_kind precision, float *storage) {
    assume_pack(b, precision);
    assert(precision == PRECISION_FP32 ||
           reinterpret_cast<uintptr_t>(storage) % BACKEND_ALIGNMENT == 0);
    if (precision == PRECISION_FP32)
        return b;
    map_args rounding = rounding_of(b, precision, storage);
    if (cuda_stores_16_bits(cuda_stream_of(s), precision)) {
        size_t padded = round_up(rounding.columns, LINE_ALIGNMENT), room = 2 * rounding.out_stride;
        if (padded <= room)
            rounding.out_stride = padded;
        launch_each(s, "launch pack",
                    precision == PRECISION_FP16 ? narrow<__half> : narrow<__nv_bfloat16>,
                    size_t{b.rows} * b.columns, rounding);
    } else {
        cuda_map(s, &rounding);
    }
    return {storage, b.rows, b.columns, rounding.out_stride, b.transposed, precision};
}
