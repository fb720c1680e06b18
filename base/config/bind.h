/* The binder: fills a settings struct from a tree, and writes it back as JSON, by a table. */
#pragma once

#include "base/config/tree.h"
#include "base/json/json.h"

typedef enum {
    FIELD_TEXT,     /* const char *; NULL when absent */
    FIELD_SWITCH,   /* bool */
    FIELD_COUNT,    /* uint32_t; 0 when absent */
    FIELD_REAL,     /* double; NaN when absent */
    FIELD_CHOICE,   /* an enum: the index in `choices` */
    FIELD_SIZE,     /* uint64_t bytes, from "512MiB" */
    FIELD_DURATION, /* uint64_t milliseconds, from "1.5s" */
    FIELD_SECTION,  /* a struct, described by `fields` */
    FIELD_LIST,     /* CONFIG_LIST of `item` */
} field_kind;

#define CONFIG_LIST(type)                                                                          \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count;                                                                              \
    }

typedef struct field {
    const char *key; /* NULL ends a table */
    field_kind kind;
    bool required;
    size_t offset;
    const char *fallback;       /* the default, as YAML */
    double min, max;            /* of a number, or of a list's length */
    const char *zero_word;      /* stands for 0 in a number: "auto", "never" */
    const char *const *choices; /* ends with NULL */
    const struct field *fields;
    const struct field *item;
    size_t item_size;
    /* Checks and completes a bound value. The binder adds the place to its error. */
    bool (*finish)(void *value, arena *memory, error *err);
} field;

/* Starts a table's entry for the struct member that has the key's name. */
#define FIELD(type, member, of_kind)                                                               \
    .key = #member, .kind = (of_kind), .offset = offsetof(type, member)

/* Binds the table's keys in `map`, which may be NULL, and lets other keys be: they may belong to
 * another table. Within sections an unknown key is an error. Texts and lists live in the arena. */
bool config_bind(const config_node *map, const field *table, void *out, arena *memory, error *err);

/* Refuses a key of `map`, or of a section in it, that the tables lack. Names the section that has
 * such a key, or else the nearest key. */
bool config_check_keys(const config_node *map, const field *const *tables, size_t count,
                       error *err);

/* A new reference, or NULL when out of memory. Binding it gives the same struct. */
json_t *config_to_json(const field *table, const void *settings);
