/* A last tier, on another machine, for a store that holds only some of a model's rows. Its rows
 * enter the live buffer when they are offered to the cache, and so reach the store. */
#pragma once

#include "cache/row_store.h"

typedef struct {
    wanted_row *row;
    bool answered; /* else it is not known whether there is a row */
} remote_row;

/* Each cursor has a reader of its own. */
typedef struct {
    void *(*open)(void *context, error *err);
    /* Answers what it can in time. It gets more time if it is `patient`, since no request waits. */
    void (*read)(void *reader, remote_row *rows, size_t count, bool patient);
    void (*close)(void *reader);
    void *context;
} row_remote;
