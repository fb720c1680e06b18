#include "cli/readers/text/list_cell.h"

static bool is_in_brackets(span cell) {
    return cell.size >= 2 && cell.data[0] == '[' && cell.data[cell.size - 1] == ']';
}

list_cell list_cell_of(span cell, span separator) {
    list_cell list = {cell, separator, span_is(separator, PRINTED_LIST)};
    if (list.is_printed && is_in_brackets(cell = span_trim(cell)))
        list.rest = (span){cell.data + 1, cell.size - 2};
    return list;
}

static span take_until(span *text, span separator) {
    const char *stop = memmem(text->data, text->size, separator.data, separator.size);
    span value = {text->data, stop ? (size_t)(stop - text->data) : text->size};
    *text = span_after(*text, value.size + (stop ? separator.size : 0));
    return span_trim(value);
}

static size_t count_leading(span text, const char *bytes) {
    size_t count = 0;
    while (count < text.size && span_has_only((span){text.data + count, 1}, bytes))
        count++;
    return count;
}

/* DuckDB leaves text with spaces bare, and NumPy has only spaces between numbers. */
static span take_printed(span *text) {
    *text = span_after(*text, count_leading(*text, ", \t\r\n"));
    if (count_leading(*text, "'\"") > 0)
        return list_text_take_quoted(text);
    span value = {text->data, count_leading(*text, "-0123456789")};
    span after = span_after(*text, value.size);
    size_t gap = count_leading(after, " \r\n");
    if (gap > 0 && count_leading(span_after(after, gap), "-0123456789") > 0) {
        *text = after;
        return value;
    }
    value = take_until(text, span_of(","));
    return span_is(value, "None") || span_is_any_case(value, "null") ? span_of("") : value;
}

span list_cell_take(list_cell *list) {
    span value = {0};
    while (value.size == 0 && list->rest.size > 0)
        value =
            list->is_printed ? take_printed(&list->rest) : take_until(&list->rest, list->separator);
    return value;
}
