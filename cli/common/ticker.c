#include "cli/common/ticker.h"

#include "base/clock.h"
#include "base/text.h"

#include <stdio.h>
#include <unistd.h>

static void *tick(void *context) {
    ticker *t = context;
    double started = clock_seconds();
    int seconds = 0;
    monitor_enter(&t->lock);
    while (!t->stopping) {
        if (clock_seconds() < started + seconds + 1)
            monitor_wait_until(&t->lock, started + seconds + 1);
        else
            fprintf(stderr, CLEAR_LINE "%s %s: %d s", t->activity,
                    text_shown(span_of(t->subject)).text, ++seconds);
    }
    monitor_leave(&t->lock);
    if (seconds > 0)
        fputs(CLEAR_LINE, stderr);
    return NULL;
}

void ticker_start(ticker *t, const char *activity, const char *subject) {
    error ignored; /* the work goes on without a ticker */
    *t = (ticker){.activity = activity, .subject = subject};
    monitor_init(&t->lock);
    if (isatty(STDERR_FILENO))
        thread_start(&t->thread, "clickd-ticker", tick, t, &ignored);
}

void ticker_stop(ticker *t) {
    monitor_enter(&t->lock);
    t->stopping = true;
    monitor_notify(&t->lock);
    monitor_leave(&t->lock);
    thread_join(&t->thread);
    monitor_destroy(&t->lock);
}
