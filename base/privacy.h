/* Keeps one folder's contents from other users, whatever the umask is. The process's other files,
 * such as the checkpoints that it saves elsewhere, go on following the umask. */
#pragma once

#include "base/error.h"

#include <sys/stat.h>

enum { PRIVATE_FILE = S_IRUSR | S_IWUSR, OTHER_USERS = S_IRWXG | S_IRWXO };

/* Takes other users' rights from the folder, and from those of its entries that match one of the
 * shell patterns in `names`, a list that ends with NULL. A folder that is not this user's own, such
 * as a volume's root or /tmp, keeps its mode. Fails if an entry stays open to everyone.
 *
 * Until privacy_end, whatever base/files.h creates in the folder is private too. Call both while no
 * other thread creates files. */
bool privacy_begin(const char *folder, const char *const *names, error *err);
void privacy_end(void);

/* The mode to create `path` with: `usual`, or in the private folder the owner's part of it. */
mode_t privacy_mode(const char *path, mode_t usual);
