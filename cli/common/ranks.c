#include "cli/common/ranks.h"

#include "base/hash.h"
#include "base/log.h"
#include "base/plugin.h"

#include <dlfcn.h>
#include <unistd.h>

/* A fault that all ranks meet is told once, if they meet it this close together. */
#define FAILING_SECONDS 1.0

/* How many ranks the launcher of Open MPI or MPICH has started; 0 without a launcher. */
static long launched_ranks(void) {
    const char *count = getenv("OMPI_COMM_WORLD_SIZE");
    count = count ? count : getenv("PMI_SIZE");
    return count ? strtol(count, NULL, 10) : 0;
}

static bool is_wanted(bool *wanted, error *err) {
    const char *choice = getenv("CLICKD_MPI");
    bool is_left_to_us = !choice || !choice[0];
    *wanted = is_left_to_us ? launched_ranks() > 1 : strcmp(choice, "on") == 0;
    return is_left_to_us || *wanted || strcmp(choice, "off") == 0 ||
           fail(err, ERROR_USAGE, "CLICKD_MPI is \"%s\"; use on or off",
                span_printable(span_of(choice)).text);
}

/* Open MPI's own plug-ins expect its symbols to be global. */
static const team *load_and_join(error *err) {
    path_buffer path;
    if (!plugin_find("libclickd_mpi.so", &path, err)) {
        err->kind = ERROR_USAGE;
        error_append(err, ", so each rank would do the whole job; build it with libopenmpi-dev "
                          "installed, or for jobs of their own set CLICKD_MPI=off");
        return NULL;
    }
    void *library = dlopen(path.text, RTLD_NOW | RTLD_GLOBAL);
    void *entry = library ? dlsym(library, TEAM_JOIN_SYMBOL) : NULL;
    const team *t = entry ? ((team_join_function *)entry)(CLICKD_VERSION) : NULL;
    if (!t)
        error_set(err, ERROR_FAILED, "cannot load the MPI plug-in: %s",
                  entry ? "it is of another release" : dlerror());
    return t;
}

static uint64_t hash_with(uint64_t hash, const char *text) {
    return hash_at(hash, text ? hash_bytes(text, strlen(text)) : 0);
}

/* Settings are compared once they are bound, since ranks may differ in those of `runtime`. */
static uint64_t hash_of_command(const arguments *args) {
    uint64_t hash = hash_with(0, args->command);
    for (size_t i = 0; i < args->operand_count; i++)
        hash = hash_with(hash, args->operands[i]);
    for (size_t i = 0; i < args->valid_count; i++)
        hash = hash_with(hash, args->valid_paths[i]);
    for (flag f = 0; f < FLAG_CONFIG; f++)
        hash = hash_with(hash, args->flags[f]);
    return hash;
}

bool ranks_join(const arguments *args, const team **joined, error *err) {
    bool wanted;
    if (!is_wanted(&wanted, err))
        return false;
    const team *t = *joined = wanted ? load_and_join(err) : NULL;
    if (!t)
        return !wanted;
    if (launched_ranks() > 0 && launched_ranks() != t->size)
        return fail(err, ERROR_USAGE,
                    "%ld ranks were started, but MPI has %u; use the mpirun of the MPI that clickd "
                    "was built with",
                    launched_ranks(), t->size);
    log_set_quiet(!team_leads(t));
    return team_agree(t, hash_of_command(args), "their commands", err);
}

void ranks_leave(const team *t) {
    if (t)
        t->leave();
}

void ranks_fail(const team *t, error *failure, const char *usage, int status) {
    bool is_everyones = !t || t->all_fail(FAILING_SECONDS);
    char host[128] = "";
    if (!is_everyones && gethostname(host, sizeof host - 1) == 0)
        error_add_place(failure, "rank %u, on %s", t->rank, host);
    if (!is_everyones || team_leads(t))
        log_failure(failure, usage);
    if (is_everyones)
        ranks_leave(t);
    else
        t->end_job(status);
}
