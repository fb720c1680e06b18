/* The values of a list that is written as one text: a|b, ['a', 'b'], [1 2], {a,b}, {'a': 0.5}. */
#pragma once

#include "base/arena.h"

/* As a feature's separator, this stands for none: only printed lists are split. */
#define PRINTED_LIST "[]"

typedef struct {
    span separator;
    arena *memory; /* for values that had escapes */
    /* Gets each value in turn, the empty ones too. `weight` is empty unless the list gives one. */
    bool (*take)(void *context, span value, span weight, error *err);
    void *context;
} list_reader;

/* Whether the text is in square brackets or braces, or is a tuple. */
bool list_text_is_printed(span text);

/* Whether list_text_split would give just this text. */
bool list_text_is_one_value(span text, span separator);

/* Takes the quoted value that `text` starts with. It comes without its quotes, but with escapes. */
span list_text_take_quoted(span *text);

/* A text that lost values when it was printed is ERROR_INVALID. */
bool list_text_split(const list_reader *r, span text, error *err);
