#include "cli/readers/cells/partitions.h"

#include "cli/readers/bytes/byte_source.h"

#include <ctype.h>
#include <limits.h>

static const char missing_value[] = "__HIVE_DEFAULT_PARTITION__";

/* Hive writes a slash as %2F. Any other percent sign stands for itself. */
static bool unescape(span text, arena *memory, span *plain, error *err) {
    char *out = arena_allocate(memory, text.size + 1, 1, err);
    *plain = (span){out, 0};
    for (size_t at = 0; out && at < text.size; at++) {
        const char *c = text.data + at;
        bool is_escape = c[0] == '%' && at + 2 < text.size && isxdigit((unsigned char)c[1]) &&
                         isxdigit((unsigned char)c[2]);
        out[plain->size++] = (char)(is_escape ? strtol((char[]){c[1], c[2], 0}, NULL, 16) : c[0]);
        at += is_escape ? 2 : 0;
    }
    return out != NULL;
}

/* A partition replaces an earlier one of the same name. */
static bool add_folder(partition_list *list, span folder, error *err) {
    const char *sign = memchr(folder.data, '=', folder.size);
    if (!sign || sign == folder.data)
        return true;
    partition p;
    size_t name_size = (size_t)(sign - folder.data), at = 0;
    if (!unescape((span){folder.data, name_size}, &list->memory, &p.name, err) ||
        !unescape(span_after(folder, name_size + 1), &list->memory, &p.value, err) ||
        !array_reserve(&list->items, list->items.count + 1, err))
        return false;
    if (span_is(p.value, missing_value))
        p.value.size = 0;
    while (at < list->items.count && !span_is_any_case(list->items.items[at].name, p.name.data))
        at++;
    list->items.items[at] = p;
    list->items.count = size_max(list->items.count, at + 1);
    return true;
}

/* A folder is any part of the path that ends in a slash. */
static bool add_folders(partition_list *list, const char *path, error *err) {
    for (const char *slash; (slash = strchr(path, '/')); path = slash + 1)
        if (!add_folder(list, (span){path, (size_t)(slash - path)}, err))
            return false;
    return true;
}

static const char *after_last_step_up(const char *path) {
    for (const char *up; (up = strstr(path, "../"));)
        path = up + strlen("../");
    return path;
}

/* A link may lead into a partition, and a partition may be a link to anywhere. So the folders of
 * both the real path and the given one count. */
bool partitions_of_path(partition_list *list, const char *path, error *err) {
    char real[PATH_MAX];
    list->items.count = 0;
    arena_reset(&list->memory);
    return is_standard_input(path) || ((!realpath(path, real) || add_folders(list, real, err)) &&
                                       add_folders(list, after_last_step_up(path), err));
}

void partitions_free(partition_list *list) {
    free(list->items.items);
    arena_free(&list->memory);
}

bool partitions_add_to_row(const partition_list *list, named_row *row, error *err) {
    for (const partition *p = list->items.items; p && p < list->items.items + list->items.count;
         p++)
        if (!named_row_find(row, p->name.data) &&
            !named_row_add_single(row, (named_cell){p->name, .shape = CELL_TEXT}, p->value, err))
            return false;
    return true;
}
