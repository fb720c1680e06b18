#include "cli/readers/formats/sparse_line.h"

#include "cli/readers/text/words.h"
#include "model/features/values.h"

#include <assert.h>
#include <math.h>

void sparse_line_clear(sparse_line *line) {
    line->label = line->weight = span_of("");
    line->namespaces.count = line->entries.count = 0;
}

void sparse_line_free(sparse_line *line) {
    free(line->namespaces.items);
    free(line->entries.items);
}

bool sparse_line_add_namespace(sparse_line *line, span name, error *err) {
    if (!array_reserve(&line->namespaces, line->namespaces.count + 1, err))
        return false;
    line->namespaces.items[line->namespaces.count++] =
        (sparse_namespace){name, line->entries.count, line->entries.count};
    return true;
}

bool sparse_line_add_entry(sparse_line *line, sparse_entry entry, error *err) {
    assert(line->namespaces.count > 0);
    if (!array_reserve(&line->entries, line->entries.count + 1, err))
        return false;
    line->entries.items[line->entries.count++] = entry;
    line->namespaces.items[line->namespaces.count - 1].end++;
    return true;
}

bool sparse_entry_read_value(sparse_entry *entry) {
    if (parse_decimal(entry->text, &entry->value))
        return true;
    entry->value = NAN;
    return entry->text.size == 0 || is_missing_word(entry->text);
}
