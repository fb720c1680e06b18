#include "base/config/tree.h"

#include "base/files.h"

#include <yaml.h>

enum { LARGEST_FILE = 4 << 20, DEEPEST = 16, MOST_NODES = 200000, MOST_TOKENS = 3 * MOST_NODES };

/* Each key or anchor is looked for among all before it, so many would take long. */
enum { MOST_KEYS = 10000, MOST_ANCHORS = 1000 };

typedef struct {
    yaml_document_t document;
    span text;
    const char *origin;
    bool with_lines;
    arena *memory;
    size_t nodes; /* aliases can multiply them */
} builder;

config_node *config_find(const config_node *map, const char *key) {
    if (!map || map->kind != NODE_MAP)
        return NULL;
    config_node *child = map->children;
    while (child && strcmp(child->key, key) != 0)
        child = child->next;
    return child;
}

static const char *place_of(builder *b, size_t line, error *err) {
    return b->with_lines ? arena_format(b->memory, err, "%s:%zu", b->origin, line + 1) : b->origin;
}

static span text_of(const yaml_node_t *scalar) {
    return (span){(const char *)scalar->data.scalar.value, scalar->data.scalar.length};
}

static bool is_null(span text) {
    return text.size == 0 || span_is(text, "~") || span_is(text, "null");
}

static bool refuse_size(const char *place, error *err) {
    return place && fail(err, ERROR_USAGE, "%s: the settings are too deep or too many", place);
}

static bool build(builder *b, int index, int depth, config_node **out, error *err);

static bool build_scalar(builder *b, const yaml_node_t *source, config_node *node, error *err) {
    span text = text_of(source);
    bool plain = source->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    if (plain && is_null(text))
        return true;
    if (memchr(text.data, 0, text.size))
        return fail(err, ERROR_USAGE, "%s: a setting cannot hold a NUL character", node->place);
    node->kind = NODE_SCALAR;
    node->text = arena_copy(b->memory, text, err);
    return node->text != NULL;
}

static bool build_list(builder *b, const yaml_node_t *source, int depth, config_node *node,
                       error *err) {
    node->kind = NODE_LIST;
    config_node **tail = &node->children;
    const yaml_node_item_t *item = source->data.sequence.items.start;
    for (; item < source->data.sequence.items.top; item++, tail = &(*tail)->next)
        if (!build(b, *item, depth + 1, tail, err))
            return false;
    return true;
}

static bool build_map(builder *b, const yaml_node_t *source, int depth, config_node *node,
                      error *err) {
    node->kind = NODE_MAP;
    config_node **tail = &node->children;
    const yaml_node_pair_t *pair = source->data.mapping.pairs.start;
    if (source->data.mapping.pairs.top - pair > MOST_KEYS)
        return refuse_size(node->place, err);
    for (; pair < source->data.mapping.pairs.top; pair++, tail = &(*tail)->next) {
        config_node *key, *value;
        if (!build(b, pair->key, depth + 1, &key, err) ||
            !build(b, pair->value, depth + 1, &value, err))
            return false;
        if (key->kind != NODE_SCALAR)
            return fail(err, ERROR_USAGE, "%s: a key must be a plain name", key->place);
        if (config_find(node, key->text))
            return fail(err, ERROR_USAGE, "%s: the key \"%s\" appears twice", key->place,
                        span_printable(span_of(key->text)).text);
        value->key = key->text;
        value->place = key->place;
        *tail = value;
    }
    return true;
}

static bool build(builder *b, int index, int depth, config_node **out, error *err) {
    const yaml_node_t *source = yaml_document_get_node(&b->document, index);
    config_node *node = *out = arena_allocate(b->memory, 1, sizeof *node, err);
    if (!node)
        return false;
    node->place = place_of(b, source ? source->start_mark.line : 0, err);
    if (!node->place || !source)
        return node->place != NULL;
    if (depth > DEEPEST || ++b->nodes > MOST_NODES)
        return refuse_size(node->place, err);
    if (source->type == YAML_SCALAR_NODE)
        return build_scalar(b, source, node, err);
    if (source->type == YAML_SEQUENCE_NODE)
        return build_list(b, source, depth, node, err);
    return build_map(b, source, depth, node, err);
}

/* Names the causes of a syntax error that an editor does not show. */
static const char *syntax_hint(const builder *b, const yaml_parser_t *parser) {
    if (parser->error == YAML_SCANNER_ERROR && *parser->buffer.pointer == '\t')
        return "; indent with spaces, not tabs";
    return memmem(b->text.data, b->text.size, "\xc2\xa0", 2)
               ? "; the text has no-break spaces, which YAML does not count as spaces"
               : "";
}

static bool load_document(builder *b, yaml_parser_t *parser, error *err) {
    if (yaml_parser_load(parser, &b->document))
        return true;
    const char *problem = parser->problem ? parser->problem : "out of memory";
    if (parser->error == YAML_READER_ERROR)
        return fail(err, ERROR_USAGE, "%s: byte %zu: %s; save the file as UTF-8", b->origin,
                    parser->problem_offset, problem);
    const char *place = place_of(b, parser->problem_mark.line, err);
    return place && fail(err, ERROR_USAGE, "%s: not valid YAML: %s%s%s%s", place, problem,
                         parser->context ? " " : "", parser->context ? parser->context : "",
                         syntax_hint(b, parser));
}

static bool build_document(builder *b, yaml_parser_t *parser, config_node **root, error *err) {
    if (!load_document(b, parser, err))
        return false;
    bool ok = build(b, 1, 0, root, err);
    yaml_document_delete(&b->document);
    return ok;
}

static bool open_parser(const builder *b, yaml_parser_t *parser, error *err) {
    if (!yaml_parser_initialize(parser))
        return fail(err, ERROR_FAILED, "out of memory");
    yaml_parser_set_input_string(parser, (const unsigned char *)b->text.data, b->text.size);
    return true;
}

/* libyaml's time to load grows with the square of the depth and of the anchors, so its tokens are
 * counted first. Any fault of the text is left for the loading to name. */
static bool check_size(builder *b, error *err) {
    yaml_parser_t parser;
    if (!open_parser(b, &parser, err))
        return false;
    size_t anchors = 0, tokens = 0;
    bool fits = true;
    for (yaml_token_t token;
         fits && yaml_parser_scan(&parser, &token) && token.type != YAML_NO_TOKEN;) {
        anchors += token.type == YAML_ANCHOR_TOKEN || token.type == YAML_TAG_DIRECTIVE_TOKEN;
        fits =
            (parser.flow_level <= DEEPEST && anchors <= MOST_ANCHORS && ++tokens <= MOST_TOKENS) ||
            refuse_size(place_of(b, token.start_mark.line, err), err);
        yaml_token_delete(&token);
    }
    yaml_parser_delete(&parser);
    return fits;
}

static config_node *parse(builder *b, span text, error *err) {
    yaml_parser_t parser;
    b->text = text;
    if (!check_size(b, err) || !open_parser(b, &parser, err))
        return NULL;
    config_node *root, *second;
    bool ok = build_document(b, &parser, &root, err) && build_document(b, &parser, &second, err);
    yaml_parser_delete(&parser);
    if (ok && second->kind != NODE_EMPTY)
        ok = fail(err, ERROR_USAGE, "%s: a second YAML document; keep one", second->place);
    return ok ? root : NULL;
}

config_node *config_parse(span text, const char *origin, arena *memory, error *err) {
    builder b = {.origin = origin, .with_lines = true, .memory = memory};
    config_node *root = parse(&b, text, err);
    if (!root)
        return NULL;
    if (root->kind != NODE_MAP && root->kind != NODE_EMPTY) {
        error_set(err, ERROR_USAGE, "%s: expected settings of the form \"key: value\"",
                  root->place);
        return NULL;
    }
    root->kind = NODE_MAP;
    root->place = origin;
    return root;
}

config_node *config_parse_file(const char *path, arena *memory, error *err) {
    span text;
    if (file_read_whole(path, LARGEST_FILE, memory, &text, err))
        return config_parse(text, path, memory, err);
    err->kind = ERROR_USAGE;
    return NULL;
}

config_node *config_parse_value(const char *text, const char *place, arena *memory, error *err) {
    builder b = {.origin = place, .memory = memory};
    span value = span_trim(span_of(text));
    if (is_null(value) || strchr("[{\"'", value.data[0]))
        return parse(&b, value, err);
    /* Taken as it stands, because YAML has its own uses for values such as | and #. */
    config_node *node = arena_allocate(memory, 1, sizeof *node, err);
    if (!node)
        return NULL;
    *node =
        (config_node){.kind = NODE_SCALAR, .place = place, .text = arena_copy(memory, value, err)};
    return node->text ? node : NULL;
}
