/* A set of ids: add them all, close it, and then ask. Free its `items`. */
#pragma once

#include "base/memory.h"

#include <stdint.h>

typedef ARRAY(uint64_t) id_set;

bool id_set_add(id_set *set, uint64_t id, error *err);

/* Sorts them, and drops repeats. */
void id_set_close(id_set *set);

size_t id_set_shared(const id_set *a, const id_set *b);
