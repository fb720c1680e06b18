#include "kernels/cpu/sets/vector_avx2.h"

#include "kernels/cpu/templates/loops.h"

const loop_set avx2_loops = LOOPS;
