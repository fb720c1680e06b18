#include "model/checkpoint/sightings_file.h"

#include "base/files.h"
#include "base/memory.h"

#include <inttypes.h>

#define TENSOR "sightings"

static tensor_entry entry_for(uint64_t count) {
    return (tensor_entry){.name = TENSOR, .type = ELEMENT_U64, .rows = count, .columns = 1};
}

bool sightings_file_write(tensor_file *f, const char *path, sighting_list list, error *err) {
    tensor_entry entry = entry_for(list.count);
    return tensor_file_create(f, path, &entry, 1, err) &&
           file_write_at(f->descriptor, list.items, list.count * sizeof(sighting), entry.offset,
                         err);
}

bool sightings_file_read(const tensor_file *f, uint64_t count, sighting_list *list, error *err) {
    tensor_entry entry = entry_for(0);
    *list = (sighting_list){0};
    if (!tensor_file_rows(f, TENSOR, &entry.rows, err) || !tensor_file_locate(f, &entry, 1, err))
        return false;
    if (entry.rows != count)
        return fail(err, ERROR_INVALID, "it holds %" PRIu64 " ids, and the manifest says %" PRIu64,
                    entry.rows, count);
    *list = (sighting_list){memory_zeroed(count, sizeof(sighting), err), count};
    if (!list->items ||
        !file_read_at(f->descriptor, list->items, count * sizeof(sighting), entry.offset, err))
        return false;
    for (size_t i = 0; i < count; i++)
        if (sighting_count(list->items[i]) == 0)
            return fail(err, ERROR_INVALID, "it holds a count of 0");
    return true;
}
