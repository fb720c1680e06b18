/* redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE], or unix:///PATH. */
#pragma once

#include "base/address.h"
#include "base/arena.h"

typedef struct {
    network_address address;
    const char *socket_path; /* NULL for TCP */
    span user, password;     /* empty when not given */
    span database;
    const char *shown; /* for messages: it has no password */
} redis_url;

/* Texts live in the arena. The error, an ERROR_USAGE, never repeats the URL. */
bool redis_url_parse(const char *text, arena *memory, redis_url *url, error *err);

/* How much of an error of Redis may be shown. It repeats the words of a command that it does not
 * know, and where AUTH has been renamed, those are the password. */
int redis_error_shown_size(const char *reply);

enum { MOST_REDIS_WORDS = 16 };

typedef struct {
    span words[MOST_REDIS_WORDS];
    int count;
} redis_command;

#define REDIS_COMMAND(...)                                                                         \
    ((redis_command){{__VA_ARGS__}, sizeof((span[]){__VA_ARGS__}) / sizeof(span)})

enum { MOST_GREETINGS = 3 };

/* The commands that begin a connection: AUTH and SELECT as needed, then PING. Returns their count.
 */
int redis_url_greetings(const redis_url *url, redis_command commands[MOST_GREETINGS]);
