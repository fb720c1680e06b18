#include "base/stop_signal.h"

#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

/* A handler, not sigwait: libraries start threads that leave the signals unblocked. */
static sem_t wake;
static atomic_bool arrived;

void stop_signal_request(void) {
    atomic_store(&arrived, true);
    sem_post(&wake);
}

static void on_signal(int number) {
    (void)number;
    stop_signal_request();
}

void stop_signal_catch(void) {
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART | SA_RESETHAND};
    sem_init(&wake, 0, 0);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

bool stop_signal_arrived(void) {
    return atomic_load(&arrived);
}

void stop_signal_wait(void) {
    while (!stop_signal_arrived())
        sem_wait(&wake);
}
