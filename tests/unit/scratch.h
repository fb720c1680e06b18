/* A folder for a test program's files, and a disk that can be made to refuse them. */
#pragma once

#include "base/files.h"
#include "tests/unit/check.h"

#include <signal.h>
#include <sys/resource.h>

/* A setup and a teardown for cmocka. In between, the test's state is an empty folder. */
static inline int scratch_create(void **state) {
    error err;
    path_buffer pattern;
    assert_ok(path_format(&pattern, &err, "%s/clickd-test-XXXXXX", path_for_scratch()));
    assert_non_null(mkdtemp(pattern.text));
    *state = strdup(pattern.text);
    return 0;
}

static inline int scratch_remove(void **state) {
    path_remove(*state);
    free(*state);
    return 0;
}

#define scratch_test(name) cmocka_unit_test_setup_teardown(name, scratch_create, scratch_remove)

static inline path_buffer scratch_path(void **state, const char *name) {
    error err;
    path_buffer path;
    assert_ok(path_format(&path, &err, "%s/%s", (const char *)*state, name));
    return path;
}

/* While set, every write to a file fails. That includes a log, so assert only afterwards. */
static inline void disk_refuse_writes(bool refuse) {
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = refuse ? 0 : limit.rlim_max;
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &limit);
}
