/* A line on a terminal that counts the seconds of work whose end cannot be foreseen. */
#pragma once

#include "base/threads/thread.h"

#define CLEAR_LINE "\r\033[K"

typedef struct {
    const char *activity, *subject;
    thread thread;
    monitor lock;
    bool stopping;
} ticker;

/* Shows "ACTIVITY SUBJECT: 12 s" from the first second on, if standard error is a terminal. */
void ticker_start(ticker *t, const char *activity, const char *subject);
void ticker_stop(ticker *t);
