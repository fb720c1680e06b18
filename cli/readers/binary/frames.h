/* The frames around records. Each starts with a 64-bit length, little-endian. In TFRecord, a
 * checksum follows that length, and another the record. Errors do not name the place. */
#pragma once

#include "base/arena.h"
#include "cli/readers/bytes/byte_source.h"

bool frames_are_tfrecord(span head);
bool frames_are_ofrecord(span head);

/* Reads the next record into the arena. At the end, its `data` is NULL. */
bool frame_read(byte_source *bytes, bool has_checksums, arena *memory, span *content, error *err);
