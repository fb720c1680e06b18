/* What the recorder's two halves share. */
#pragma once

#include <cuda_runtime_api.h>

/* Each counts a call, and returns success. */
cudaError_t record_call(void);
cudaError_t record_launch(cudaStream_t stream);
