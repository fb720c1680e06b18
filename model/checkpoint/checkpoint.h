/* Checkpoints: a folder with a manifest and safetensors files. Both directions stream between it
 * and a row store, so neither holds a table in memory. Errors name the file. */
#pragma once

#include "cache/row_store.h"
#include "model/checkpoint/draft.h"
#include "model/checkpoint/manifest.h"

/* Saves the store's newest commit, while others may go on committing. The folder appears whole or
 * not at all, and replaces a checkpoint at the path. Free `saved` even if this fails. */
bool checkpoint_save(const row_store *store, const char *path, manifest *saved, error *err);

/* Fill a draft's folder, with `run` in the manifest unless it is NULL. checkpoint_write takes the
 * weights from a store, and checkpoint_share from the checkpoint `from`. Free the manifest even if
 * they fail. */
bool checkpoint_write(const row_store *store, const char *folder, json_t *run, unsigned threads,
                      manifest *saved, error *err);
bool checkpoint_share(const char *from, const char *folder, json_t *run, manifest *copy,
                      error *err);

/* Where a store has a team, the leader saves or writes, and the other ranks call this meanwhile.
 * checkpoint_save does that by itself. */
bool checkpoint_contribute(const row_store *store, error *err);

/* Checks every checksum, shape and value of the checkpoint whose manifest is `m`. */
bool checkpoint_verify(const char *path, const manifest *m, error *err);

/* Verifies a checkpoint while copying it into a new store, which is scratch if `store_path` is
 * NULL. The store gets `settings`, which must fit the manifest's, and may add features. A failure
 * leaves no file behind. */
row_store *checkpoint_load(const char *path, const manifest *m, const model_settings *settings,
                           const char *store_path, error *err);

/* checkpoint_load into a scratch store, with only this rank's share of the rows. */
row_store *checkpoint_load_share(const char *path, const manifest *m,
                                 const model_settings *settings, const team *ranks, error *err);
