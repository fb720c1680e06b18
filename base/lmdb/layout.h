/* LMDB 0.9's file format on a 64-bit, little-endian machine, for what its calls do not offer. */
#pragma once

#include "base/lmdb/database.h"

enum { LARGEST_PAGE = 1 << 15, HEADER_PAGES = 2 };
enum { PAGE_BRANCH = 1, PAGE_LEAF = 2, PAGE_OVERFLOW = 4 };
enum { NODE_OVERFLOWS = 1, NODE_IS_TABLE = 2 };

#define NO_PAGE UINT64_MAX

/* The offsets of a page's nodes follow, in 16 bits each. The nodes fill the page from its end. */
typedef struct {
    uint64_t number;
    uint16_t unused, flags;
    union {
        struct {
            uint16_t list_end, nodes_start;
        };
        uint32_t overflow_pages;
    };
} page_header;

/* The key follows, and in a leaf the value, or the number of the value's first overflow page. In a
 * branch, the first two members together are the number of a page. */
typedef struct {
    uint32_t value_size;
    uint16_t flags, key_size;
} node_header;

typedef struct {
    uint32_t page_bytes; /* only in a header's tree of free pages */
    uint16_t flags, depth;
    uint64_t branches, leaves, overflow_pages, entries, root;
} tree_header;

/* Commits write the file's first two pages in turn. */
typedef struct {
    page_header page;
    uint32_t magic, version;
    uint64_t address, map_size;
    tree_header free_pages, table_names;
    uint64_t last_page, commit;
} file_header;
static_assert(sizeof(file_header) == 152, "it is stored");

typedef struct {
    int descriptor;
    size_t page_bytes;
    uint64_t next_commit;
} raw_file;

/* `t` is a writing transaction. No commit changes the file while it is open. */
raw_file raw_file_of(transaction *t);

/* Reads from the start of a page. False if the file ends before that, or the read fails. */
bool raw_file_read(raw_file f, uint64_t page, void *out, size_t size);
