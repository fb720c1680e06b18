#include "kernels/cpu/sets/vector_portable.h"

#include "kernels/cpu/templates/loops.h"

const loop_set portable_loops = LOOPS;
