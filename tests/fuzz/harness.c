#include "tests/fuzz/harness.h"

#include <math.h>

/* As the daemon gives a call. */
enum { MEMORY_LIMIT = 256 << 20 };

int LLVMFuzzerTestOneInput(const uint8_t *data,
                           size_t size) { // NOLINT(readability-identifier-naming)
    if (size == 0)
        return 0;
    arena memory = {.limit = MEMORY_LIMIT};
    fuzz(data[0], (span){(const char *)data + 1, size - 1}, &memory);
    arena_free(&memory);
    return 0;
}

void require_refusal(const error *err) {
    require(err->message[0] != '\0', "a refusal has a reason");
    require(err->kind != ERROR_FAILED, err->message);
}

const model_settings *settings_in(const char *path) {
    arena memory = {0};
    error err = {0};
    const config_node *root = config_parse_file(path, &memory, &err);
    const model_settings *settings = root ? model_settings_bind(root, &err) : NULL;
    arena_free(&memory);
    require(settings != NULL, err.message);
    return settings;
}

/* Under `transform: auto`, a missing number stays NaN until the network standardises it. */
static bool is_sound_number(const feature_settings *f, float x) {
    return isfinite(x) || (isnan(x) && f->transform == TRANSFORM_AUTO);
}

static void check_batch(const model_settings *settings, const batch *b, const columns *input) {
    require(b->count == input->count, "each row is encoded");
    for (size_t i = 0; !b->shares_context && i < (size_t)b->count * b->numbers_per_example; i++)
        require(is_sound_number(settings->numbers.items[i % b->numbers_per_example],
                                b->numbers.items[i]),
                "numbers are sound");
    for (size_t i = 0; i < (size_t)b->count * b->fields; i++)
        require(b->offsets.items[i] <= b->offsets.items[i + 1], "offsets rise");
    for (size_t row = 0; input->labels && row < b->count; row++) {
        require(b->labels.items[row] >= 0 && b->labels.items[row] <= 1, "labels are from 0 to 1");
        require(b->weights.items[row] >= 0 && isfinite(b->weights.items[row]), "weights are sound");
    }
}

bool encode(const model_settings *settings, const columns *input, bool is_request) {
    error err = {0};
    encoder *e = encoder_create(settings, (feature_observer){0}, &err);
    require(e != NULL, err.message);
    batch b = batch_empty(settings);
    bool ok = (is_request ? encoder_take_request : encoder_append)(e, input, &b, &err);
    if (ok)
        check_batch(settings, &b, input);
    else
        require_refusal(&err);
    batch_free(&b);
    encoder_destroy(e);
    return ok;
}

void write_file(const char *path, span bytes) {
    remove(path); /* a file that is cut and written again goes to the disk at once */
    FILE *file = fopen(path, "we");
    require(file && fwrite(bytes.data, 1, bytes.size, file) == bytes.size && fclose(file) == 0,
            path);
}
