#pragma once

#include <stdint.h>

/* Seconds since some fixed moment. Never goes back; use it for durations. */
double clock_seconds(void);

/* Milliseconds since 1970. May jump. */
uint64_t clock_wall_ms(void);

void clock_sleep(double seconds);
