/* A user's text, on its way into a log, a label or a page. Any language stays as it is. Each byte
 * of what could end a line, steer a terminal, turn text round, or is not UTF-8, becomes \xNN. */
#pragma once

#include "base/span.h"

#include <stdint.h>

/* How many bytes its first character has; 0 if it does not begin with UTF-8. */
size_t text_character_size(span text);

/* As text_character_size, for a text that is not empty. Also gives the character's code. */
size_t text_decode(span text, uint32_t *code);

/* Writes a character's one to four bytes, and returns how many. */
size_t text_encode(uint32_t code, char *out);

/* Both ranges of controls, the line and paragraph separators, and the overrides of direction. */
bool text_steers(uint32_t code);

typedef struct {
    char text[16];
} shown_character;

/* Takes one character, or one stray byte, off a text that is not empty. */
shown_character text_show_next(span *text);

/* Like span_printable, for a name that is to be recognised: 200 plain bytes stay whole. */
printable text_shown(span text);
