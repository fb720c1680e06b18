/* A checkpoint's manifest.json: what the folder holds, and the checksums that prove it whole. */
#pragma once

#include "model/checkpoint/digest.h"
#include "model/settings/settings.h"
#include "model/store/progress.h"

/* The format that clickd writes. It reads every format up to this one. */
enum { CHECKPOINT_FORMAT = 6 };

typedef struct {
    uint64_t format; /* as it was read */
    model_settings *settings;
    progress progress; /* without the counts, which belong to a daemon */
    digest_text digest;
    json_t *files;
    json_t *run; /* where the run of `clickd train` that saved it stood; NULL for others */
} manifest;

/* Errors name the file. Free the manifest even if this fails. */
bool manifest_read(manifest *m, const char *folder, error *err);
bool manifest_write(const manifest *m, const char *folder, error *err);
void manifest_free(manifest *m);

/* The manifest's settings under a config; see model_settings_override. The caller frees them. */
model_settings *manifest_settings_under(const manifest *m, const config_node *config,
                                        feature_leeway leeway, error *err);

typedef struct {
    uint64_t bytes, hash;
} file_checksum;

bool manifest_add_file(manifest *m, const char *name, file_checksum checksum, error *err);
bool manifest_find_file(const manifest *m, const char *name, file_checksum *checksum, error *err);

/* The size of all the files that the manifest lists. */
uint64_t manifest_total_bytes(const manifest *m);

bool manifest_is_unfinished(const manifest *m);

/* Whether the folder has a manifest that clickd wrote, even if damaged or of another format. One
 * that cannot be read is an error, so that no run is taken for absent and begun anew. */
bool manifest_look_for(const char *folder, bool *is_ours, error *err);
