/* pack. cuBLASLt reads either layout, so a matrix only changes its precision, and is padded. One
 * that is stored in 16 bits keeps its `data` as a pointer to floats, but its `stride` counts 16-bit
 * values. Its sizes stay as they were, although zeros follow them up to whole octets. */
#include "kernels/cuda/padding.cuh"

#include "kernels/rounding.h"

/* A thread for each octet. */
static __global__ void pad(padding p) {
    pad_octet(p, thread_number());
}

void cuda_pad(stream *s, const padding &p) {
    launch_each(s, "launch pack", pad, octets_of(p), p);
}

/* Room for either form of bf16. */
size_t cuda_packed_floats(uint32_t rows, uint32_t columns, precision_kind precision) {
    size_t floats = size_max(size_t{rows} * columns, size_t{padded(rows)} * padded(columns) / 2);
    return precision == PRECISION_FP32 ? 0 : aligned_floats(floats);
}

matrix cuda_pack(stream *s, matrix b, precision_kind precision, float *storage) {
    assume_pack(b, precision);
    if (precision == PRECISION_FP32)
        return b;
    assert(reinterpret_cast<uintptr_t>(storage) % BACKEND_ALIGNMENT == 0);
    map_args rounding = rounding_of(b, precision, storage);
    uint32_t lines = rounding.rows, length = rounding.columns;
    element_form form = form_of(s, precision);
    if (form == FORM_BF16_AS_FP32) {
        cuda_map(s, &rounding);
        return {storage, b.rows, b.columns, length, b.transposed, precision};
    }
    cuda_pad(s, {b.data, b.stride, lines, length, storage, padded(length), padded(lines), form});
    return {storage, b.rows, b.columns, padded(length), b.transposed, precision};
}
