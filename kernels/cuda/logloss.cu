#include "kernels/cuda/launch.cuh"

static __global__ void logloss(logloss_args a) {
    size_t i = thread_number();
    if (i < a.count)
        a.gradient[i] = logloss_gradient(a.logits[i], a.labels[i], a.weights[i], a.scale);
}

void cuda_logloss(stream *s, const logloss_args *args) {
    launch_each(s, "launch logloss", logloss, args->count, *args);
}
