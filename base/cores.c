#include "base/cores.h"

#include "base/cgroup.h"
#include "base/memory.h"

#include <sched.h>

unsigned cores_available(void) {
    cpu_set_t mask;
    size_t cores = sched_getaffinity(0, sizeof mask, &mask) == 0 ? (size_t)CPU_COUNT(&mask) : 1;
    return (unsigned)size_min(cores, cgroup_cores());
}
