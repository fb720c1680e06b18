/* A daemon's state folder: its lock, its files' names, and state.json, which says which version
 * serves. Replacing state.json is the one durable act of a load or a rollback. */
#pragma once

#include "base/files.h"
#include "model/checkpoint/digest.h"
#include "model/settings/settings.h"
#include "model/store/progress.h"

#define ADMIN_SOCKET "admin.sock"
#define DEVICE_FILE "device.json"
#define REPLICA_FILE "replica.json" /* a replica has it in place of state.json */

typedef struct {
    uint64_t file; /* the number in its store's name; 0 for no version */
    char name[40];
    digest_text source; /* of the checkpoint that it began as; empty after a cold start */
} version_record;

/* What a repair needs to know of the serving version's past. A load or a rollback begins a lineage,
 * and the version that a repair makes goes on with it. */
typedef struct {
    uint64_t since;          /* the serial of its first version */
    path_buffer loaded_from; /* the checkpoint, if it began as one */
    path_buffer saved_to;    /* by the last `clickd save`, if any */
    digest_text saved_digest;
    journal_position reached; /* where learning stood at the last pause or repair */
} lineage;

typedef struct {
    uint64_t journal; /* its id */
    uint64_t serial;  /* of the newest version */
    version_record serving, previous;
    bool paused;
    lineage lineage;
} state_record;

typedef struct {
    path_buffer path;
    int descriptor; /* of the folder; it carries the lock */
    bool is_new;
    bool is_of_earlier_format; /* state.json was, when it was read */
    state_record record;
    /* The arguments that the daemon was started with, so that a restart can tell what changed. */
    path_buffer started_from;
    digest_text started_digest;
    model_settings *started_settings;
} state_folder;

bool state_folder_exists(const char *path);

/* The error for a user who may not enter the state folder at `path`. */
bool fail_as_stranger(const char *path, error *err);

/* Creates the folder if need be, locks it, reads state.json if it is there, and closes the folder
 * to other users, as base/privacy.h describes. Close it even if this fails. */
bool state_folder_open(state_folder *s, const char *path, error *err);

/* Opens the folder for reading only, whether or not a daemon runs there. It must have state.json.
 */
bool state_folder_visit(state_folder *s, const char *path, error *err);
void state_folder_close(state_folder *s);

/* Replaces state.json with `record`, durably or not at all. */
bool state_folder_save(state_folder *s, const state_record *record, error *err);

/* Reads state.json again, only to verify its checksum. */
bool state_folder_verify(const state_folder *s, error *err);

/* A new version that lives in the store numbered `file`, or with 0 in a store of its own. */
version_record state_record_add_version(state_record *record, uint64_t file, digest_text source);

path_buffer state_folder_file(const state_folder *s, const char *name);
path_buffer state_folder_journal(const state_folder *s);
path_buffer state_folder_store(const state_folder *s, uint64_t file);
path_buffer state_folder_loaded_store(const state_folder *s,
                                      uint64_t file); /* the copy as loaded */

/* Removes the stores that `kept` does not name. None of them may be open. */
void state_folder_sweep(const state_folder *s, const state_record *kept);

typedef struct {
    char text[64];
} admin_address;

/* The admin socket in an open folder. It goes by the descriptor, since a socket's path may have
 * only 107 bytes. */
admin_address admin_address_in(int folder_descriptor);
