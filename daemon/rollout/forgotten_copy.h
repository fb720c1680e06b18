/* A copy of the list of forgotten ids, in the folder of a daemon's snapshots. A new state folder
 * that starts from one of those snapshots takes the list over, so it outlives the old one's disk.
 *
 * The file is forgotten-JOURNAL, by the journal's id in hexadecimal. It has 8 bytes each for its
 * format, the two parts of `read_through`, and the XXH3-64 of all that follows; then each request,
 * after 8 bytes with its size. */
#pragma once

#include "base/memory.h"
#include "daemon/journal/forgotten.h"
#include "daemon/serving/served_model.h"

/* Replaces the copy in that folder. It writes none while the list is empty. */
bool forgotten_copy_write(served_model *s, const char *folder, error *err);

typedef struct {
    stream_id read_through; /* later entries of the Redis stream came after every request */
    ARRAY(forget_request) requests;
    arena memory;
} forgotten_copy;

/* The copy beside the checkpoint that a new state folder starts from, or an empty one. Before the
 * first version has moved. Free it even if this fails. */
bool forgotten_copy_read(const served_model *s, forgotten_copy *copy, error *err);
void forgotten_copy_free(forgotten_copy *copy);
