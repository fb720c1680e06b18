/* The join's clock: the time during which a click could have reached the journal, in milliseconds.
 * It is no wall clock: it stands while the daemon is down, suspended or refusing feedback. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t window;
    double now, read_at;
    double calm_at; /* senders have had time to retry since the last outage */
} join_clock;

/* `seconds` is of clock_seconds(), here and below. A start counts as the end of an outage. */
join_clock join_clock_start(uint64_t stored, uint64_t window, double seconds);

/* How often to move the clock, in seconds. */
double join_clock_tick(uint64_t window);

/* `cut_off` says that senders could not get through since the last move. */
void join_clock_move(join_clock *c, double seconds, bool cut_off);

/* The time up to which windows may close, if the sources are drained up to `drained`. */
uint64_t join_clock_watermark(const join_clock *c, uint64_t drained);
