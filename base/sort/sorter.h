/* Sorts any number of records in bounded memory: what does not fit goes to a scratch file in sorted
 * runs, which are merged as they are read. The result does not depend on the order of adding. */
#pragma once

#include "base/error.h"
#include "base/span.h"

#include <stdint.h>

/* Records are ordered by key, then by their values' bytes. */
typedef struct {
    uint64_t key;
    span value; /* not aligned, and less than 4 GiB */
} sort_record;

typedef struct sorter sorter;

#define ANY_VALUE_SIZE SIZE_MAX

/* Holds at most `most_in_memory` records. Every value has `value_size`
 * bytes, which may be 0 or ANY_VALUE_SIZE. After any failure, only destroy it. */
sorter *sorter_create(size_t most_in_memory, size_t value_size, error *err);
void sorter_destroy(sorter *s);

/* Copies the value. */
bool sorter_add(sorter *s, sort_record record, error *err);

/* The next record, valid until the next call, or NULL at the end. No adding may follow. */
bool sorter_next(sorter *s, const sort_record **record, error *err);
