/* A RECORD_JSON_PACK: JSON events that came one after another, each with one labelled example. Its
 * payload is where each event ends, in 32 bits, and then their texts as they were received. */
#pragma once

#include "base/arena.h"
#include "daemon/journal/journal.h"

/* Replaces each run of such events in the batch with packs, whose payloads are in the arena. An
 * event with a batch id keeps its own record, which that id is trimmed with. So do events
 * that the arena has no room for. */
void packing_apply(journal_batch *batch, arena *memory);

span packed_event(const journal_record *pack, uint32_t index);
