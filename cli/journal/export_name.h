/* What the name of an export's file promises. */
#pragma once

#include "cli/common/compression.h"

/* The compression that it asks for. A name of another format than JSON Lines is an ERROR_USAGE. */
bool export_name_read(const char *path, compression *kind, error *err);
