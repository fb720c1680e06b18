/* SIGTERM and SIGINT as a request to stop. A second one ends the process at once. */
#pragma once

#include <stdbool.h>

/* Call once. */
void stop_signal_catch(void);

/* Has the effect of a signal, from any thread. */
void stop_signal_request(void);

bool stop_signal_arrived(void);
void stop_signal_wait(void);
