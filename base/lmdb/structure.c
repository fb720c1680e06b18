#include "base/lmdb/structure.h"

#include "base/lmdb/layout.h"
#include "base/memory.h"

#include <fcntl.h>
#include <inttypes.h>
#include <lmdb.h>
#include <unistd.h>

enum { DEEPEST_TREE = 16, MOST_LEAVES_READ_WHOLE = 1 << 13, LONGEST_KEY = 511 };

/* The map of the file is never larger. */
#define MOST_BYTES ((uint64_t)1 << 41)

typedef struct {
    raw_file file;
    uint64_t pages;
    uint8_t *claimed; /* a bit for each page that is in use or free */
    uint64_t page;    /* the one that was read last */
} survey;

typedef enum { TREE_OF_VALUES, TREE_OF_TABLES, TREE_OF_FREE_PAGES } tree_kind;

typedef struct {
    survey *survey;
    tree_kind kind;
    bool skips_leaves;
    uint64_t entries;
} tree_walk;

static bool check_tree(survey *s, tree_header tree, tree_kind kind);
static bool check_page(tree_walk *w, uint64_t number, unsigned levels_below);

static bool claim(survey *s, uint64_t first, uint64_t count) {
    if (first < HEADER_PAGES || first >= s->pages || count > s->pages - first)
        return false;
    for (uint64_t page = first; page < first + count; page++) {
        if (s->claimed[page / 8] & 1 << page % 8)
            return false;
        s->claimed[page / 8] |= (uint8_t)(1 << page % 8);
    }
    return true;
}

/* A count, and then so many pages. */
static bool claim_free_pages(survey *s, span list) {
    uint64_t count, page;
    if (!span_take(&list, &count, sizeof count))
        return false;
    for (; count > 0; count--)
        if (!span_take(&list, &page, sizeof page) || !claim(s, page, 1))
            return false;
    return true;
}

/* Without the memory for a long list, its pages go unchecked. */
static bool claim_long_free_list(survey *s, uint64_t first, size_t size) {
    size_t bytes = sizeof(page_header) + size;
    char *list = malloc(bytes);
    bool ok = !list || (raw_file_read(s->file, first, list, bytes) &&
                        claim_free_pages(s, (span){list + sizeof(page_header), size}));
    free(list);
    return ok;
}

static bool check_overflow(tree_walk *w, span link, size_t size) {
    survey *s = w->survey;
    uint64_t first;
    page_header h;
    if (!span_take(&link, &first, sizeof first))
        return false;
    uint64_t needed = divide_up(sizeof h + size, s->file.page_bytes);
    if (w->skips_leaves)
        return claim(s, first, needed);
    return raw_file_read(s->file, first, &h, sizeof h) && h.number == first &&
           h.flags == PAGE_OVERFLOW && h.overflow_pages >= needed &&
           claim(s, first, h.overflow_pages) &&
           (w->kind != TREE_OF_FREE_PAGES || claim_long_free_list(s, first, size));
}

static bool check_value(tree_walk *w, node_header node, span value) {
    tree_header table;
    w->entries++;
    if (w->kind == TREE_OF_TABLES)
        return node.flags == NODE_IS_TABLE && span_take(&value, &table, sizeof table) &&
               (table.flags & ~MDB_INTEGERKEY) == 0 && check_tree(w->survey, table, TREE_OF_VALUES);
    if (node.flags == NODE_OVERFLOWS)
        return check_overflow(w, value, node.value_size);
    return node.flags == 0 && (w->kind != TREE_OF_FREE_PAGES || claim_free_pages(w->survey, value));
}

/* `rest` is the page from the node on. Gives the room that the node takes, or 0 if it is unsound.
 */
static size_t check_node(tree_walk *w, span rest, unsigned levels_below, bool is_outermost) {
    node_header node;
    if (!span_take(&rest, &node, sizeof node) || node.key_size > LONGEST_KEY)
        return 0;
    size_t stored = levels_below > 0              ? 0
                    : node.flags & NODE_OVERFLOWS ? sizeof(uint64_t)
                                                  : node.value_size;
    if (node.key_size + stored > rest.size)
        return 0;
    uint64_t child = (uint64_t)node.flags << 32 | node.value_size;
    bool is_skipped = levels_below == 1 && w->skips_leaves && !is_outermost;
    bool ok = levels_below == 0 ? check_value(w, node, (span){rest.data + node.key_size, stored})
              : is_skipped      ? claim(w->survey, child, 1)
                                : check_page(w, child, levels_below - 1);
    return ok ? round_up(sizeof node + node.key_size + stored, 2) : 0;
}

/* The nodes must fill the end of the page, with no gap and no overlap. */
static bool check_nodes(tree_walk *w, span page, page_header h, unsigned levels_below) {
    bool is_start[LARGEST_PAGE / 2 + 1] = {false};
    uint16_t start;
    for (size_t at = sizeof h; at < h.list_end; at += sizeof start) {
        memcpy(&start, page.data + at, sizeof start);
        if (start < h.nodes_start || start >= page.size || start % 2 != 0 || is_start[start / 2])
            return false;
        is_start[start / 2] = true;
    }
    is_start[page.size / 2] = true;
    size_t filled = 0;
    for (size_t at = sizeof h; at < h.list_end; at += sizeof start) {
        memcpy(&start, page.data + at, sizeof start);
        bool is_outermost = at == sizeof h || at + sizeof start == h.list_end;
        size_t size = check_node(w, span_after(page, start), levels_below, is_outermost);
        if (size == 0 || !is_start[(start + size) / 2])
            return false;
        filled += size;
    }
    return h.nodes_start + filled == page.size;
}

static bool check_page(tree_walk *w, uint64_t number, unsigned levels_below) {
    survey *s = w->survey;
    char page[LARGEST_PAGE];
    page_header h;
    if (!claim(s, number, 1) || !raw_file_read(s->file, number, page, s->file.page_bytes))
        return false;
    s->page = number;
    memcpy(&h, page, sizeof h);
    return h.number == number && h.flags == (levels_below > 0 ? PAGE_BRANCH : PAGE_LEAF) &&
           h.list_end > sizeof h && h.list_end % 2 == 0 && h.list_end <= h.nodes_start &&
           h.nodes_start <= s->file.page_bytes &&
           check_nodes(w, (span){page, s->file.page_bytes}, h, levels_below);
}

static bool check_tree(survey *s, tree_header tree, tree_kind kind) {
    bool is_large = tree.leaves > MOST_LEAVES_READ_WHOLE ||
                    (tree.overflow_pages > 0 && tree.entries > MOST_LEAVES_READ_WHOLE);
    tree_walk w = {s, kind, .skips_leaves = kind == TREE_OF_VALUES && is_large};
    if (tree.root == NO_PAGE)
        return tree.depth == 0 && tree.entries == 0;
    return tree.depth > 0 && tree.depth <= DEEPEST_TREE &&
           check_page(&w, tree.root, tree.depth - 1U) &&
           (w.skips_leaves || w.entries == tree.entries);
}

bool structure_check_headers(const char *path, error *err) {
    raw_file f = {.descriptor = open(path, O_RDONLY | O_CLOEXEC)};
    file_header first, second = {0};
    bool ok = true;
    if (raw_file_read(f, 0, &first, sizeof first)) {
        f.page_bytes = first.free_pages.page_bytes;
        ok = f.page_bytes >= sizeof first && f.page_bytes <= LARGEST_PAGE &&
             (!raw_file_read(f, 1, &second, sizeof second) ||
              second.free_pages.page_bytes == f.page_bytes) &&
             (first.last_page | second.last_page) < MOST_BYTES / f.page_bytes;
    }
    if (f.descriptor >= 0)
        close(f.descriptor);
    return ok || fail_damaged(err, "%s is damaged, in its header", path);
}

static bool read_header(raw_file f, file_header *h) {
    uint16_t tree_flags = MDB_REVERSEKEY | MDB_DUPSORT | MDB_INTEGERKEY | MDB_DUPFIXED |
                          MDB_INTEGERDUP | MDB_REVERSEDUP;
    return raw_file_read(f, (f.next_commit - 1) % HEADER_PAGES, h, sizeof *h) &&
           h->table_names.flags == 0 && (h->free_pages.flags & tree_flags) == MDB_INTEGERKEY;
}

bool structure_check(transaction *t, error *err) {
    survey s = {.file = raw_file_of(t)};
    file_header h;
    if (!read_header(s.file, &h))
        return fail_damaged(err, "%s is damaged, in its header", database_path(t->db));
    s.pages = h.last_page + 1;
    s.claimed = memory_zeroed(divide_up(s.pages, 8), 1, err);
    if (!s.claimed)
        return false;
    bool ok = check_tree(&s, h.table_names, TREE_OF_TABLES) &&
              check_tree(&s, h.free_pages, TREE_OF_FREE_PAGES);
    free(s.claimed);
    return ok || fail_damaged(err, "%s is damaged, in the structure around page %" PRIu64,
                              database_path(t->db), s.page);
}
