#include "base/hash.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"

#include <sys/random.h>
#include <unistd.h>

/* Inlined because most inputs are short ids. The analyzer need not read the library's code. */
#ifdef __clang_analyzer__
#define XXH_STATIC_LINKING_ONLY
#else
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>

uint64_t hash_bytes(const void *data, size_t size) {
    return XXH3_64bits(data, size);
}

hash128 hash_bytes_128(const void *data, size_t size, uint64_t seed) {
    XXH128_hash_t hash = XXH3_128bits_withSeed(data, size, seed);
    return (hash128){hash.low64, hash.high64};
}

bool hash_file(int descriptor, uint64_t size, uint64_t *hash, error *err) {
    char block[1 << 16];
    XXH3_state_t state;
    XXH3_INITSTATE(&state);
    XXH3_64bits_reset(&state);
    for (uint64_t at = 0; at < size; at += sizeof block) {
        size_t length = size_min(sizeof block, size - at);
        if (!file_read_at(descriptor, block, length, at, err))
            return false;
        XXH3_64bits_update(&state, block, length);
    }
    *hash = XXH3_64bits_digest(&state);
    return true;
}

uint64_t hash_entropy(void) {
    uint64_t word;
    if (getrandom(&word, sizeof word, 0) == sizeof word)
        return word;
    return hash_at(clock_wall_ms() ^ ((uint64_t)getpid() << 40), (uint64_t)(clock_seconds() * 1e9));
}
