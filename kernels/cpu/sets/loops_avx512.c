#include "kernels/cpu/sets/vector_avx512.h"

#include "kernels/cpu/templates/loops.h"

const loop_set avx512_loops = LOOPS;
