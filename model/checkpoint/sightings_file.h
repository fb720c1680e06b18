/* A checkpoint's file of sightings. It has one only if ids are waiting. Errors leave the path to
 * the caller. */
#pragma once

#include "model/checkpoint/safetensors.h"
#include "model/store/sightings.h"

/* Close the file even if this fails. */
bool sightings_file_write(tensor_file *f, const char *path, sighting_list list, error *err);

/* The file must hold `count`. Free the list even if this fails. */
bool sightings_file_read(const tensor_file *f, uint64_t count, sighting_list *list, error *err);
