#include "base/lmdb/spare_header.h"

#include <unistd.h>

static bool read_spare(raw_file f, file_header *header) {
    return raw_file_read(f, f.next_commit % HEADER_PAGES, header, sizeof *header);
}

static span value_in_leaf(span page, span key) {
    page_header h;
    uint16_t start;
    memcpy(&h, page.data, sizeof h);
    for (size_t at = sizeof h; at < h.list_end && at + 1 < page.size; at += sizeof start) {
        memcpy(&start, page.data + at, sizeof start);
        span rest = start < page.size ? span_after(page, start) : (span){0};
        node_header node;
        if (span_take(&rest, &node, sizeof node) && node.key_size == key.size &&
            span_starts_with(rest, key) && node.value_size <= rest.size - key.size)
            return (span){rest.data + key.size, node.value_size};
    }
    return (span){0};
}

static bool get_from_leaf(raw_file f, uint64_t leaf, span key, void *value, size_t size) {
    char page[LARGEST_PAGE];
    if (!raw_file_read(f, leaf, page, f.page_bytes))
        return false;
    span found = value_in_leaf((span){page, f.page_bytes}, key);
    return found.data && found.size == size && span_take(&found, value, size);
}

bool spare_header_get(raw_file f, const char *table, span key, void *value, size_t size) {
    file_header header;
    tree_header tree;
    return read_spare(f, &header) &&
           get_from_leaf(f, header.table_names.root, span_of(table), &tree, sizeof tree) &&
           get_from_leaf(f, tree.root, key, value, size);
}

/* A header that kept the new number counts as committed, and has to stay. */
void spare_header_disown(raw_file f) {
    file_header header;
    if (!read_spare(f, &header) || header.commit >= f.next_commit)
        return;
    header.table_names.root = NO_PAGE;
    off_t place = (off_t)(f.next_commit % HEADER_PAGES * f.page_bytes);
    if (pwrite(f.descriptor, &header, sizeof header, place) > 0)
        fdatasync(f.descriptor);
}
