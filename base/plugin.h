#pragma once

#include "base/files.h"

/* Finds a library of ours by its file's name. ERROR_NOT_FOUND if this build has none. */
bool plugin_find(const char *name, path_buffer *path, error *err);
