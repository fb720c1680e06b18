/* The limits that this process's control group sets. Each is SIZE_MAX where there is none. */
#pragma once

#include <stddef.h>

size_t cgroup_cores(void);
size_t cgroup_memory_bytes(void);
