/* A record of all that the program does to files, from which tests/e2e/support/power.py works out
 * what a loss of power could leave. It is kept if SABOTEUR_RECORD names a file. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

/* power.py has the same list. */
typedef enum {
    FILE_OPENED, /* with O_CREAT, so it may be new */
    FOLDER_MADE,
    RESIZED,
    WRITTEN,
    WRITTEN_THROUGH, /* by a descriptor with O_DSYNC, which syncs that write and no other */
    SYNCED,
    RENAMED,
    EXCHANGED,
    LINKED,
    REMOVED,
} file_event;

typedef struct {
    char text[4096];
} full_path;

/* With an empty name, the path of the descriptor itself. */
full_path path_from(int descriptor, const char *name);

/* A call and its record go between these two, so that the record has the calls' order. */
void recorder_enter(void);
void recorder_leave(void);

/* These record nothing if `result`, which they return, says that the call failed. */
long record_name(long result, file_event event, int folder, const char *name);
long record_names(long result, file_event event, full_path from, full_path to);
long record_size(long result, int file, off_t size);

/* `written` bytes from `offset` on are read back from the file. With an offset of -1, they end at
 * the descriptor's position. */
long record_write(long written, int file, off_t offset);
