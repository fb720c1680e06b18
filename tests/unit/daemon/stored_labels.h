/* Joined labels as journals hold them, with those of the removed `feedback.join: at_once`. */
#pragma once

#include "daemon/journal/joined_label.h"

typedef enum { LABEL, AT_ONCE_SHOWN, AT_ONCE_CLICKED, AT_ONCE_CLOSED } label_stage;

static inline uint64_t stored_label(example_place place, label_stage stage, bool clicked) {
    return joined_label_word((joined_label){place, .clicked = clicked}) | (uint64_t)stage << 1;
}
