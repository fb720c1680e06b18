#include "cli/readers/bytes/byte_kinds.h"

#include "base/text.h"

enum { LONGEST_CHARACTER = 4 };

size_t bytes_ascii_size(span bytes) {
    size_t size = 0;
    for (uint64_t words[2]; size + sizeof words <= bytes.size; size += sizeof words) {
        memcpy(words, bytes.data + size, sizeof words);
        if ((words[0] | words[1]) & 0x8080808080808080)
            break;
    }
    while (size < bytes.size && (unsigned char)bytes.data[size] < 0x80)
        size++;
    return size;
}

size_t bytes_utf8_size(span bytes) {
    span rest = bytes;
    for (size_t size = 1; size > 0; rest = span_after(rest, size)) {
        rest = span_after(rest, bytes_ascii_size(rest));
        size = text_character_size(rest);
    }
    return bytes.size - rest.size;
}

bool bytes_are_utf8(span bytes, bool is_all) {
    return bytes.size - bytes_utf8_size(bytes) < (is_all ? 1 : LONGEST_CHARACTER);
}

/* Of random bytes, one in 16 is a control that text lacks. Bytes below 4 are not counted, since
 * Hive separates cells with them. */
bool bytes_look_binary(span bytes) {
    if (memchr(bytes.data, 0, bytes.size))
        return true;
    size_t controls = 0;
    for (const char *at = bytes.data; at < bytes.data + bytes.size; at++)
        controls += (*at >= 4 && *at < '\t') || (*at > '\r' && *at < 0x19);
    return controls > bytes.size / 32 && !bytes_are_utf8(bytes, false);
}
