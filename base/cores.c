#include "base/cores.h"

#include "base/files.h"
#include "base/memory.h"

#include <sched.h>
#include <stdio.h>

static bool read_line(const char *folder, const char *name, char *line, int size) {
    path_buffer path;
    error ignored;
    FILE *file =
        path_format(&path, &ignored, "%s/%s", folder, name) ? fopen(path.text, "re") : NULL;
    if (!file)
        return false;
    bool found = fgets(line, size, file) != NULL;
    fclose(file);
    return found;
}

/* A quota that is no positive number ("max", "-1") sets no limit. */
static size_t cores_of_quota(long quota, long period) {
    return quota > 0 && period > 0 ? divide_up((size_t)quota, (size_t)period) : SIZE_MAX;
}

static size_t quota_in_cgroup_v1(void) {
    char quota[32], period[32];
    if (!read_line("/sys/fs/cgroup/cpu", "cpu.cfs_quota_us", quota, sizeof quota) ||
        !read_line("/sys/fs/cgroup/cpu", "cpu.cfs_period_us", period, sizeof period))
        return SIZE_MAX;
    return cores_of_quota(strtol(quota, NULL, 10), strtol(period, NULL, 10));
}

/* Any group from ours up to the root may set the limit. */
static size_t quota_in_cgroup_v2(void) {
    char line[1024], folder[1100];
    bool placed = read_line("/proc/self", "cgroup", line, sizeof line) && !strncmp(line, "0::", 3);
    snprintf(folder, sizeof folder, "/sys/fs/cgroup%s", placed ? line + 3 : "");
    folder[strcspn(folder, "\n")] = '\0';
    size_t cores = SIZE_MAX;
    for (char *slash; (slash = strrchr(folder, '/')); *slash = '\0') {
        if (!read_line(folder, "cpu.max", line, sizeof line))
            continue;
        char *period;
        long quota = strtol(line, &period, 10);
        cores = size_min(cores, cores_of_quota(quota, strtol(period, NULL, 10)));
    }
    return cores;
}

unsigned cores_available(void) {
    cpu_set_t mask;
    size_t cores = sched_getaffinity(0, sizeof mask, &mask) == 0 ? (size_t)CPU_COUNT(&mask) : 1;
    return (unsigned)size_min(cores, size_min(quota_in_cgroup_v1(), quota_in_cgroup_v2()));
}
