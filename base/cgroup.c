#include "base/cgroup.h"

#include "base/files.h"
#include "base/memory.h"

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

/* In version 2, any group from ours up to the root may set the limit. */
static size_t least_in_v2(const char *name, size_t (*limit_of)(const char *line)) {
    char line[1024], folder[1100];
    bool placed = read_line("/proc/self", "cgroup", line, sizeof line) && !strncmp(line, "0::", 3);
    snprintf(folder, sizeof folder, "/sys/fs/cgroup%s", placed ? line + 3 : "");
    folder[strcspn(folder, "\n")] = '\0';
    size_t least = SIZE_MAX;
    for (char *slash; (slash = strrchr(folder, '/')); *slash = '\0')
        if (read_line(folder, name, line, sizeof line))
            least = size_min(least, limit_of(line));
    return least;
}

/* A quota that is no positive number ("max", "-1") sets no limit. */
static size_t cores_of_quota(long quota, long period) {
    return quota > 0 && period > 0 ? divide_up((size_t)quota, (size_t)period) : SIZE_MAX;
}

static size_t cores_in_v1(void) {
    char quota[32], period[32];
    if (!read_line("/sys/fs/cgroup/cpu", "cpu.cfs_quota_us", quota, sizeof quota) ||
        !read_line("/sys/fs/cgroup/cpu", "cpu.cfs_period_us", period, sizeof period))
        return SIZE_MAX;
    return cores_of_quota(strtol(quota, NULL, 10), strtol(period, NULL, 10));
}

static size_t cores_of_line(const char *line) {
    char *period;
    long quota = strtol(line, &period, 10);
    return cores_of_quota(quota, strtol(period, NULL, 10));
}

size_t cgroup_cores(void) {
    return size_min(cores_in_v1(), least_in_v2("cpu.max", cores_of_line));
}

static size_t bytes_of_line(const char *line) {
    long bytes = strtol(line, NULL, 10);
    return bytes > 0 ? (size_t)bytes : SIZE_MAX;
}

size_t cgroup_memory_bytes(void) {
    char line[32];
    bool has_v1 = read_line("/sys/fs/cgroup/memory", "memory.limit_in_bytes", line, sizeof line);
    return size_min(has_v1 ? bytes_of_line(line) : SIZE_MAX,
                    least_in_v2("memory.max", bytes_of_line));
}
