#include "daemon/journal/packing.h"

#include "base/memory.h"

/* Damage costs a whole record, and LMDB must find free pages in a row for it. */
enum { LARGEST_PACK = 60 << 10 };

static bool can_be_packed(const journal_record *r) {
    return r->kind == RECORD_JSON && r->examples == 1 && r->batch_id.size == 0;
}

/* How many of the records go into one pack. */
static size_t measure_pack(const journal_record *records, size_t most, size_t *bytes) {
    size_t count = 0;
    *bytes = 0;
    for (const journal_record *r = records; count < most; count++, r++) {
        size_t more = sizeof(uint32_t) + r->payload.size;
        if (!can_be_packed(r) || r->negative_sample_rate != records->negative_sample_rate ||
            *bytes + more > LARGEST_PACK)
            break;
        *bytes += more;
    }
    return count;
}

static journal_record pack(const journal_record *events, size_t count, char *payload) {
    char *texts = payload + count * sizeof(uint32_t);
    uint32_t end = 0;
    for (size_t i = 0; i < count; i++) {
        memcpy(texts + end, events[i].payload.data, events[i].payload.size);
        end += (uint32_t)events[i].payload.size;
        memcpy(payload + i * sizeof end, &end, sizeof end);
    }
    return (journal_record){RECORD_JSON_PACK,
                            (uint32_t)count,
                            {payload, count * sizeof end + end},
                            .negative_sample_rate = events->negative_sample_rate,
                            .entry = events->entry,
                            .last_entry = events[count - 1].entry};
}

void packing_apply(journal_batch *batch, arena *memory) {
    size_t kept = 0;
    error does_without;
    for (size_t at = 0, bytes; at < batch->count;) {
        const journal_record *first = batch->records + at;
        size_t count = measure_pack(first, batch->count - at, &bytes);
        char *payload = count > 1 ? arena_allocate(memory, bytes, 1, &does_without) : NULL;
        batch->records[kept++] = payload ? pack(first, count, payload) : *first;
        at += payload ? count : 1;
    }
    batch->count = kept;
}

span packed_event(const journal_record *pack, uint32_t index) {
    assert(pack->kind == RECORD_JSON_PACK && index < pack->examples);
    uint32_t start = 0, end;
    if (index > 0)
        memcpy(&start, pack->payload.data + (index - 1) * sizeof start, sizeof start);
    memcpy(&end, pack->payload.data + index * sizeof end, sizeof end);
    return (span){pack->payload.data + pack->examples * sizeof end + start, end - start};
}
