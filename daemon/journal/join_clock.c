#include "daemon/journal/join_clock.h"

#include <math.h>

/* The longest that a stock gRPC client waits before it connects again. */
#define LONGEST_GRACE_MS 120e3

/* A gap this long between two moves is no mere delay in scheduling. */
#define SUSPENDED_SECONDS 3.0

static void begin_grace(join_clock *c) {
    c->calm_at = c->now + fmin((double)c->window, LONGEST_GRACE_MS);
}

join_clock join_clock_start(uint64_t stored, uint64_t window, double seconds) {
    join_clock c = {window, (double)stored, .read_at = seconds};
    begin_grace(&c);
    return c;
}

double join_clock_tick(uint64_t window) {
    return fmin(fmax((double)window / 10e3, 0.01), 1);
}

void join_clock_move(join_clock *c, double seconds, bool cut_off) {
    double passed = fmax(seconds - c->read_at, 0);
    c->read_at = seconds;
    if (cut_off || passed > SUSPENDED_SECONDS)
        begin_grace(c);
    else
        c->now += 1000 * fmin(passed, 2 * join_clock_tick(c->window));
}

uint64_t join_clock_watermark(const join_clock *c, uint64_t drained) {
    double reached = fmin(c->now, (double)drained);
    return reached >= c->calm_at ? (uint64_t)reached : 0;
}
