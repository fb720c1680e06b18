/* A command in the form that hiredis takes. */
#pragma once

#include "daemon/redis/url.h"

typedef struct {
    const char *words[MOST_REDIS_WORDS];
    size_t sizes[MOST_REDIS_WORDS];
} redis_arguments;

static inline redis_arguments redis_arguments_of(const redis_command *command) {
    redis_arguments arguments = {0};
    for (int i = 0; i < command->count; i++) {
        arguments.words[i] = command->words[i].size > 0 ? command->words[i].data : "";
        arguments.sizes[i] = command->words[i].size;
    }
    return arguments;
}
