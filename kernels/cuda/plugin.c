/* The plug-in's one export, and the tables that it returns. */
#include "kernels/cuda/operations.h"

static const card_operations card = {
    .uuid = cuda_uuid,
    .urgent_stream_create = cuda_urgent_stream_create,
    .memory = cuda_memory,
    .product_floats = cuda_product_floats,
    .lookup = cuda_lookup,
    .find_keys_words = cuda_find_keys_words,
    .find_keys = cuda_find_keys,
    .find_slots = cuda_find_slots,
    .sort_uses_words = cuda_sort_uses_words,
    .sort_uses = cuda_sort_uses,
    .packed_perceptron_floats = cuda_packed_perceptron_floats,
    .pack_perceptron = cuda_pack_perceptron,
    .perceptron_scratch_floats = cuda_perceptron_scratch_floats,
    .perceptron = cuda_perceptron,
    .record = cuda_record,
    .replay = cuda_replay,
    .graph_destroy = cuda_graph_destroy,
};

static const backend table = {
    .name = "cuda",
    .description = cuda_description,
    .shares_host_memory = false,
    .card = &card,
    .allocate = cuda_allocate,
    .release = cuda_release,
    .allocate_pinned = cuda_allocate_pinned,
    .release_pinned = cuda_release_pinned,
    .stream_create = cuda_stream_create,
    .stream_destroy = cuda_stream_destroy,
    .upload = cuda_upload,
    .download = cuda_download,
    .follow = cuda_follow,
    .synchronize = cuda_synchronize,
    .packed_floats = cuda_packed_floats,
    .pack = cuda_pack,
    .gemm = cuda_gemm,
    .copy_rows = cuda_copy_rows,
    .gather_sum = cuda_gather_sum,
    .pair_dot = cuda_pair_dot,
    .map = cuda_map,
    .column_sum = cuda_column_sum,
    .normalize = cuda_normalize,
    .logloss = cuda_logloss,
    .optimize = cuda_optimize,
};

__attribute__((visibility("default"))) backend_open_function clickd_backend_open;

const backend *clickd_backend_open(uint32_t abi, uint32_t turn, error *err) {
    if (abi != BACKEND_ABI) {
        error_set(err, ERROR_FAILED,
                  "the CUDA plug-in is from another build of clickd (its interface is version %d, "
                  "the program's is %u); install the two together",
                  BACKEND_ABI, abi);
        return NULL;
    }
    return cuda_open_card(turn, err) ? &table : NULL;
}
