/* For a test that something does not happen. A sleep proves nothing on a busy machine, where the
 * code under test may not have run at all. */
#pragma once

#include "tests/unit/check.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* How often the other threads have gone to sleep, in all; -1 if one of them is not asleep now. */
static inline long sleeps_of_other_threads(void) {
    static const char count_key[] = "\nvoluntary_ctxt_switches:";
    glob_t tasks;
    assert_int_equal(glob("/proc/self/task/*/status", 0, NULL, &tasks), 0);
    long sleeps = 0;
    for (size_t i = 0; i < tasks.gl_pathc && sleeps >= 0; i++) {
        if (strtol(tasks.gl_pathv[i] + strlen("/proc/self/task/"), NULL, 10) == gettid())
            continue;
        char status[8192] = "";
        FILE *file = fopen(tasks.gl_pathv[i], "r");
        bool is_asleep =
            file && fread(status, 1, sizeof status - 1, file) > 0 && strstr(status, "\nState:\tS");
        const char *count = strstr(status, count_key);
        if (!is_asleep)
            sleeps = -1;
        else if (count)
            sleeps += strtol(count + strlen(count_key), NULL, 10);
        if (file)
            fclose(file);
    }
    globfree(&tasks);
    return sleeps;
}

/* Returns once every other thread of the process has done all that it can without a new event or a
 * timer. Two looks must agree, since one thread may wake another in the middle of a look. */
static inline void await_other_threads_asleep(void) {
    long before, now = -1;
    do {
        usleep(1000);
        before = now;
        now = sleeps_of_other_threads();
    } while (now < 0 || now != before);
}
