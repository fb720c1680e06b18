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

/* A commit lists the pages that it frees under its own number, so that is the tree's last key.
 * Returns 0 if the tree has none, or makes no sense. */
static uint64_t last_freeing_commit(raw_file f, tree_header tree) {
    char page[LARGEST_PAGE];
    span whole = {page, f.page_bytes}, rest = {0};
    uint64_t number = tree.root, key;
    for (unsigned level = 0; level < tree.depth; level++) {
        page_header h;
        node_header node;
        uint16_t start;
        if (!raw_file_read(f, number, page, f.page_bytes))
            return 0;
        memcpy(&h, page, sizeof h);
        if (h.list_end < sizeof h + sizeof start || h.list_end > whole.size)
            return 0;
        memcpy(&start, page + h.list_end - sizeof start, sizeof start);
        rest = start < whole.size ? span_after(whole, start) : (span){0};
        if (!span_take(&rest, &node, sizeof node))
            return 0;
        number = (uint64_t)node.flags << 32 | node.value_size;
    }
    return span_take(&rest, &key, sizeof key) ? key : 0;
}

bool spare_header_check(transaction *t, error *err) {
    raw_file f = raw_file_of(t);
    file_header spare, chosen;
    return !read_spare(f, &spare) || spare.table_names.root == NO_PAGE ||
           !raw_file_read(f, (f.next_commit - 1) % HEADER_PAGES, &chosen, sizeof chosen) ||
           last_freeing_commit(f, spare.free_pages) <= last_freeing_commit(f, chosen.free_pages) ||
           database_fail_damaged(t->db, err, "its header does not lead to its last commit");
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
