#include "base/lmdb/damage.h"

#include "base/memory.h"

#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

static const int faults[] = {SIGBUS, SIGSEGV};
static struct sigaction earlier[COUNT_OF(faults)];

_Noreturn void damage_report(const char *path) {
    const char *parts[] = {"clickd: ", path, " is damaged; " DAMAGE_ADVICE "\n"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (write(STDERR_FILENO, parts[i], strlen(parts[i])) < 0)
            break;
    _exit(EXIT_FAILURE);
}

/* A line of /proc/self/maps is "START-END ... PATH". */
static void report_if_within(const char *line, uintptr_t address) {
    char *rest;
    uintptr_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, NULL, 16);
    const char *path = strchr(line, '/'), *ending = strrchr(line, '.');
    if (address >= start && address < end && path && ending && strcmp(ending, ".mdb") == 0)
        damage_report(path);
}

/* Any other fault happens again on the return, and then meets what was there before. */
static void on_fault(int number, siginfo_t *facts, void *context) {
    (void)context;
    char line[4352];
    int maps = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    for (size_t size = 0; read(maps, &line[size], 1) == 1;) {
        if (line[size] != '\n') {
            size += size + 1 < sizeof line;
            continue;
        }
        line[size] = '\0';
        report_if_within(line, (uintptr_t)facts->si_addr);
        size = 0;
    }
    close(maps);
    sigaction(number, &earlier[number == SIGSEGV], NULL);
    if (facts->si_code <= 0)
        raise(number);
}

void damage_watch(void) {
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigaction(faults[i], &action, &earlier[i]);
}
