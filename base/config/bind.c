#include "base/config/bind.h"

#include "base/config/scalar.h"
#include "base/memory.h"

typedef CONFIG_LIST(char) any_list;

/* A value on its way into a struct. */
typedef struct {
    const field *field;
    const config_node *node; /* NULL when it was not given */
    const char *place;       /* of the node, or else of the map that lacks it */
    const char *path;        /* "train.optimizer.lr" */
    void *out;
} binding;

static bool bind_value(binding b, arena *memory, error *err);

static bool fail_in(const binding *b, error *err) {
    return fail_at(err, "%s: %s", b->place, b->path);
}

static const field *find_field(const char *key, const field *const *tables, size_t count) {
    for (size_t t = 0; t < count; t++)
        for (const field *f = tables[t]; f->key; f++)
            if (strcmp(f->key, key) == 0)
                return f;
    return NULL;
}

static const field *nearest_field(const char *key, const field *const *tables, size_t count) {
    const field *nearest = tables[0];
    for (size_t t = 0; t < count; t++)
        for (const field *f = tables[t]; f->key; f++)
            if (span_distance(span_of(key), span_of(f->key)) <
                span_distance(span_of(key), span_of(nearest->key)))
                nearest = f;
    return nearest;
}

/* The first section, at any depth below the table, that has the key. */
static const field *section_with(const field *table, const char *key) {
    for (const field *f = table; f->key; f++) {
        if (f->kind != FIELD_SECTION)
            continue;
        const field *section = find_field(key, &f->fields, 1) ? f : section_with(f->fields, key);
        if (section)
            return section;
    }
    return NULL;
}

static bool fail_for_key(const config_node *node, const field *const *tables, size_t count,
                         error *err) {
    const field *section = NULL;
    for (size_t t = 0; !section && t < count; t++)
        section = section_with(tables[t], node->key);
    if (section)
        return fail(err, ERROR_USAGE, "%s: unknown key \"%s\" here; the section \"%s\" has one",
                    node->place, node->key, section->key);
    return fail(err, ERROR_USAGE, "%s: unknown key \"%s\"; the nearest known key is \"%s\"",
                node->place, span_printable(span_of(node->key)).text,
                nearest_field(node->key, tables, count)->key);
}

bool config_check_keys(const config_node *map, const field *const *tables, size_t count,
                       error *err) {
    for (const config_node *child = map->children; child; child = child->next) {
        const field *f = find_field(child->key, tables, count);
        if (!f)
            return fail_for_key(child, tables, count, err);
        if (f->kind == FIELD_SECTION && child->kind == NODE_MAP &&
            !config_check_keys(child, &f->fields, 1, err))
            return false;
    }
    return true;
}

static bool bind_fields(const binding *section, const field *table, arena *memory, error *err) {
    for (const field *f = table; f->key; f++) {
        binding b = {f, config_find(section->node, f->key), section->place, f->key,
                     (char *)section->out + f->offset};
        if (section->path)
            b.path = arena_format(memory, err, "%s.%s", section->path, f->key);
        if (!b.path || !bind_value(b, memory, err))
            return false;
    }
    return true;
}

static bool expect(const binding *b, node_kind kind, const char *description, error *err) {
    if (b->node->kind == kind)
        return true;
    error_set(err, ERROR_USAGE, "expected %s", description);
    return fail_in(b, err);
}

static bool bind_section(const binding *b, arena *memory, error *err) {
    if (b->node && !(expect(b, NODE_MAP, "settings of the form \"key: value\"", err) &&
                     config_check_keys(b->node, &b->field->fields, 1, err)))
        return false;
    return bind_fields(b, b->field->fields, memory, err);
}

static bool bind_list(const binding *b, arena *memory, error *err) {
    if (!b->node)
        return true;
    if (!expect(b, NODE_LIST, "a list, such as [a, b]", err))
        return false;
    const field *f = b->field;
    any_list list = {0};
    for (const config_node *child = b->node->children; child; child = child->next)
        list.count++;
    if ((double)list.count < f->min || (double)list.count > f->max) {
        error_set(err, ERROR_USAGE, "has %zu items; use %.0f to %.0f", list.count, f->min, f->max);
        return fail_in(b, err);
    }
    list.items = arena_allocate(memory, list.count, f->item_size, err);
    if (!list.items)
        return false;
    memcpy(b->out, &list, sizeof list);
    char *out = list.items;
    for (const config_node *child = b->node->children; child; child = child->next) {
        if (!bind_value((binding){f->item, child, child->place, b->path, out}, memory, err))
            return false;
        out += f->item_size;
    }
    return true;
}

static bool bind_scalar(const binding *b, arena *memory, error *err) {
    if (!b->node) {
        scalar_set_absent(b->field, b->out);
        return true;
    }
    return expect(b, NODE_SCALAR, "a single value", err) &&
           (scalar_parse(b->field, b->node->text, b->out, memory, err) || fail_in(b, err));
}

static bool bind_value(binding b, arena *memory, error *err) {
    const field *f = b.field;
    if (b.node)
        b.place = b.node->place;
    if (b.node && b.node->kind == NODE_EMPTY)
        b.node = NULL;
    if (!b.node && f->required)
        return fail(err, ERROR_USAGE, "%s: %s is required", b.place, b.path);
    if (!b.node && f->fallback) {
        b.node = config_parse_value(f->fallback, b.place, memory, err);
        if (!b.node)
            return false;
    }
    bool ok = f->kind == FIELD_SECTION ? bind_section(&b, memory, err)
              : f->kind == FIELD_LIST  ? bind_list(&b, memory, err)
                                       : bind_scalar(&b, memory, err);
    return ok && (!f->finish || f->finish(b.out, memory, err) || fail_in(&b, err));
}

bool config_bind(const config_node *map, const field *table, void *out, arena *memory, error *err) {
    binding root = {.node = map, .place = map ? map->place : "the config", .out = out};
    return bind_fields(&root, table, memory, err);
}

static json_t *value_to_json(const field *f, const void *value) {
    if (f->kind == FIELD_SECTION)
        return config_to_json(f->fields, value);
    if (f->kind != FIELD_LIST)
        return scalar_to_json(f, value);
    any_list list;
    memcpy(&list, value, sizeof list);
    if (!list.items)
        return json_null();
    json_t *array = json_array();
    for (size_t i = 0; i < list.count; i++) {
        if (json_array_append_new(array, value_to_json(f->item, list.items + i * f->item_size))) {
            json_decref(array);
            return NULL;
        }
    }
    return array;
}

json_t *config_to_json(const field *table, const void *settings) {
    json_t *object = json_object();
    for (const field *f = table; f->key; f++) {
        json_t *value = value_to_json(f, (const char *)settings + f->offset);
        if (!json_is_null(value) && json_object_set_new(object, f->key, value) != 0) {
            json_decref(object);
            return NULL;
        }
    }
    return object;
}
