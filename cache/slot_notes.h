/* What the host knows of each slot: its row's facts, and whether it is pinned. They lie together,
 * so whoever knows a row's slot has both for one read of scattered memory, and needs no index.
 *
 * A slot that holds the only copy of its row is pinned, and is not evicted. It is first `changed`,
 * until the next seal, and then sealed, until that commit has been written. Nothing writes to a
 * sealed slot: a row that changes again moves to another. */
#pragma once

#include "cache/row.h"

#include <assert.h>

#define NO_SLOT UINT32_MAX

typedef struct {
    row_facts facts;
    uint32_t changed_in; /* the period of its last change; 0 for none */
} slot_note;

/* A seal visits no slot. It only begins a new period. */
typedef struct {
    slot_note *items;
    uint32_t period; /* from 1 */
    bool has_changed, has_sealed;
} slot_notes;

/* What a fetch keeps of a row, for the update that follows it. */
typedef struct {
    uint32_t slot; /* NO_SLOT if it had none */
    uint32_t changed_in;
} fetched_slot;

static inline bool period_is_live(const slot_notes *notes, uint32_t period) {
    return period == notes->period;
}

static inline bool period_is_sealed(const slot_notes *notes, uint32_t period) {
    return notes->has_sealed && period == notes->period - 1;
}

static inline bool slot_is_changed(const slot_notes *notes, uint32_t slot) {
    return notes->has_changed && period_is_live(notes, notes->items[slot].changed_in);
}

static inline bool slot_is_sealed(const slot_notes *notes, uint32_t slot) {
    return notes->has_sealed && period_is_sealed(notes, notes->items[slot].changed_in);
}

static inline bool slot_is_pinned(const slot_notes *notes, uint32_t slot) {
    return slot_is_changed(notes, slot) || slot_is_sealed(notes, slot);
}

static inline void slot_note_changed(slot_notes *notes, uint32_t slot) {
    assert(!slot_is_sealed(notes, slot));
    notes->items[slot].changed_in = notes->period;
    notes->has_changed = true;
}

/* A sealed slot stays sealed. */
static inline void slot_note_unchanged(slot_notes *notes, uint32_t slot) {
    if (slot_is_changed(notes, slot))
        notes->items[slot].changed_in = 0;
}

static inline void slot_notes_seal(slot_notes *notes) {
    assert(!notes->has_sealed);
    notes->period++;
    notes->has_changed = false;
    notes->has_sealed = true;
}
