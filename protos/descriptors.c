#include "protos/descriptors.h"

#include "protos/message.h"
#include "protos/outline.pb-c.h"

static const unsigned char descriptor_set[] = {
#include "protos/descriptor_set.inc"
};

/* What follows "SCOPE." in the name, or NULL if it lies elsewhere. */
static const char *name_within(const char *scope, const char *name) {
    size_t length = strlen(scope);
    return strncmp(name, scope, length) == 0 && name[length] == '.' ? name + length + 1 : NULL;
}

static bool members_include(Outline__Member **members, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(members[i]->name, name) == 0)
            return true;
    return false;
}

static bool groups_declare(Outline__Group **groups, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++) {
        const Outline__Group *group = groups[i];
        const char *inner = name_within(group->name, name);
        if (inner ? members_include(group->members, group->n_members, inner)
                  : strcmp(group->name, name) == 0)
            return true;
    }
    return false;
}

static bool messages_declare(Outline__Message **messages, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++) {
        const Outline__Message *message = messages[i];
        if (strcmp(message->name, name) == 0)
            return true;
        const char *inner = name_within(message->name, name);
        if (inner)
            return members_include(message->fields, message->n_fields, inner) ||
                   groups_declare(message->enums, message->n_enums, inner) ||
                   messages_declare(message->messages, message->n_messages, inner);
    }
    return false;
}

static bool file_declares(const Outline__File *file, const char *symbol) {
    const char *name = name_within(file->package, symbol);
    return name && (groups_declare(file->services, file->n_services, name) ||
                    groups_declare(file->enums, file->n_enums, name) ||
                    messages_declare(file->messages, file->n_messages, name));
}

static bool file_is_named(const Outline__File *file, const char *name) {
    return strcmp(file->name, name) == 0;
}

/* Unpacks the set anew each time: it is small, and reflection is rare. */
static bool find_file(bool (*matches)(const Outline__File *, const char *), const char *name,
                      arena *memory, span *file, error *err) {
    span packed = {(const char *)descriptor_set, sizeof descriptor_set};
    Outline__Set *set =
        (Outline__Set *)message_unpack(&outline__set__descriptor, packed, memory, err);
    if (!set)
        return false;
    for (size_t i = 0; i < set->n_files; i++) {
        *file = (span){(const char *)set->files[i].data, set->files[i].len};
        Outline__File *outline =
            (Outline__File *)message_unpack(&outline__file__descriptor, *file, memory, err);
        if (!outline)
            return false;
        if (matches(outline, name))
            return true;
    }
    return fail(err, ERROR_NOT_FOUND, "nothing is named \"%s\"",
                span_printable(span_of(name)).text);
}

bool descriptor_of_file(const char *name, arena *memory, span *file, error *err) {
    return find_file(file_is_named, name, memory, file, err);
}

bool descriptor_of_symbol(const char *symbol, arena *memory, span *file, error *err) {
    return find_file(file_declares, symbol, memory, file, err);
}
