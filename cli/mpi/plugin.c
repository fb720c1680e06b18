/* All that calls MPI. It is a plug-in, so that the program runs where no MPI is installed. */
#include "base/team.h"

#include <mpi.h>
#include <unistd.h>

enum { LOOK_MICROSECONDS = 5000 };

/* Failures have their own communicator, since the ranks that have not failed wait in a trade. */
static MPI_Comm failures;

static void trade_sizes(const int *out, int *in) {
    MPI_Alltoall(out, 1, MPI_INT, in, 1, MPI_INT, MPI_COMM_WORLD);
}

static void trade(const void *out, const int *out_sizes, const int *out_starts, void *in,
                  const int *in_sizes, const int *in_starts) {
    MPI_Alltoallv(out, out_sizes, out_starts, MPI_BYTE, in, in_sizes, in_starts, MPI_BYTE,
                  MPI_COMM_WORLD);
}

static bool all_fail(double seconds) {
    MPI_Request request;
    int done = 0;
    MPI_Ibarrier(failures, &request);
    for (double end = MPI_Wtime() + seconds; !done && MPI_Wtime() < end;) {
        usleep(LOOK_MICROSECONDS);
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
    return done;
}

static void leave(void) {
    MPI_Finalize();
}

static void end_job(int status) {
    MPI_Abort(MPI_COMM_WORLD, status);
}

__attribute__((visibility("default"))) team_join_function clickd_team_join;

const team *clickd_team_join(const char *release) {
    static team joined;
    int rank, size, threading;
    if (strcmp(release, CLICKD_VERSION) != 0)
        return NULL;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &threading);
    MPI_Comm_dup(MPI_COMM_WORLD, &failures);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    joined = (team){(unsigned)rank, (unsigned)size, trade_sizes, trade, all_fail, leave, end_job};
    return &joined;
}
