/* One file of a sound checkpoint, replaced. Its checksum is made to fit, or none would get far. */
#include "base/files.h"
#include "base/hash.h"
#include "model/checkpoint/checkpoint.h"
#include "model/checkpoint/layout.h"
#include "tests/fuzz/harness.h"

#include <inttypes.h>

#define BLANK_CHECKSUM "0000000000000000"

static span signed_copy(span text, arena *memory) {
    error err;
    char *copy = arena_copy(memory, text, &err), digits[sizeof BLANK_CHECKSUM];
    char *place = memmem(copy, text.size, "\"" BLANK_CHECKSUM, sizeof digits);
    snprintf(digits, sizeof digits, "%016" PRIx64, hash_bytes(copy, text.size));
    if (place)
        memcpy(place + 1, digits, sizeof digits - 1);
    return (span){copy, text.size};
}

void fuzz(unsigned choice, span bytes, arena *memory) {
    file_name table = table_file_name(0);
    const char *names[] = {MANIFEST_FILE, DENSE_FILE, table.text, SIGHTINGS_FILE};
    const char *name = names[choice % COUNT_OF(names)];
    bool is_manifest = name == names[0];
    error err = {0};
    span sound;
    const char *path = arena_format(memory, &err, "model/%s", name);
    require(file_read_whole(path, 1 << 15, memory, &sound, &err), err.message);
    write_file(path, is_manifest ? signed_copy(bytes, memory) : bytes);

    manifest m;
    file_checksum checksum = {bytes.size, hash_bytes(bytes.data, bytes.size)};
    if (!manifest_read(&m, "model", &err) ||
        (!is_manifest && !manifest_add_file(&m, name, checksum, &err)) ||
        !checkpoint_verify("model", &m, &err))
        require_refusal(&err);
    manifest_free(&m);
    write_file(path, sound);
}
