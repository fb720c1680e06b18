/* A command to Redis, and its reply. */
#pragma once

#include "base/span.h"

#include <hiredis/hiredis.h>
#include <inttypes.h>
#include <stdio.h>

typedef struct redis_call {
    span key; /* chooses the node of a cluster */
    const span *words;
    size_t count;
    redisReply *reply; /* NULL if none came */

    /* Only the client uses the members below. */
    struct redis_call *next;
    bool asking;
} redis_call;

/* The words live until the end of the enclosing block. */
#define REDIS_CALL(routing_key, ...)                                                               \
    ((redis_call){span_of(routing_key), (const span[]){__VA_ARGS__},                               \
                  .count = sizeof((span[]){__VA_ARGS__}) / sizeof(span)})

/* A number as a word, which lives until the end of the enclosing block. */
#define REDIS_NUMBER(number) redis_number((char[24]){0}, number)

static inline span redis_number(char room[24], uint64_t number) {
    return (span){room, (size_t)snprintf(room, 24, "%" PRIu64, number)};
}

/* These three take any reply, or NULL, so that a caller can check its shape in one go. */

static inline size_t reply_count(const redisReply *reply) {
    return reply && reply->type == REDIS_REPLY_ARRAY ? reply->elements : 0;
}

static inline const redisReply *reply_item(const redisReply *reply, size_t index) {
    return index < reply_count(reply) ? reply->element[index] : NULL;
}

/* A string reply's text, which ends with a NUL. For any other reply, its data is NULL. */
static inline span reply_text(const redisReply *reply) {
    bool is_text =
        reply && (reply->type == REDIS_REPLY_STRING || reply->type == REDIS_REPLY_STATUS);
    return is_text ? (span){reply->str, reply->len} : (span){0};
}

/* An integer reply's value, or -1 for any other reply. */
static inline long long reply_integer(const redisReply *reply) {
    return reply && reply->type == REDIS_REPLY_INTEGER ? reply->integer : -1;
}

static inline bool reply_is_error(const redisReply *reply, const char *start) {
    return reply && reply->type == REDIS_REPLY_ERROR &&
           span_starts_with(span_of(reply->str), span_of(start));
}

/* How much of an error may be shown. Redis repeats the words of a command that it does not know,
 * and where AUTH has been renamed, those are the password. */
static inline int reply_error_size(const redisReply *reply) {
    const char *words = strstr(reply->str, ", with args beginning with");
    return (int)(words ? (size_t)(words - reply->str) : strlen(reply->str));
}
