/* Bytes as UTF-8 text. Errors do not name the file; the caller does. */
#pragma once

#include "cli/readers/bytes/byte_source.h"

enum { LEAST_TEXT_READ = 32 };

typedef struct text_source text_source;

/* Whether iconv knows a data.encoding. The error is one of usage. */
bool text_encoding_check(const char *encoding, error *err);

/* Borrows `bytes` and `encoding`. The latter is data.encoding, which holds unless the bytes state
 * their own or `is_json` says that they are Unicode. Refuses binary data. */
text_source *text_source_open(byte_source *bytes, const char *encoding, bool is_json, error *err);
void text_source_close(text_source *s);

/* Reads some text, or none at the end. `capacity` is at least LEAST_TEXT_READ. */
bool text_source_read(text_source *s, char *text, size_t capacity, size_t *size, error *err);

/* Whether a read failed because the bytes after the text so far are in another encoding. */
bool text_source_is_misencoded(const text_source *s);
