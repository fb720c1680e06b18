/* Random numbers without state. They reach stored weights, so their values may never change. */
#pragma once

#include "base/formula.h"

/* SplitMix64's output function: a bijection that spreads every bit. */
FORMULA uint64_t hash_mix(uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9ULL;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebULL;
    return x ^ (x >> 31);
}

/* The random word at `position` of the sequence `seed`. No state, so no order to depend on. */
FORMULA uint64_t hash_at(uint64_t seed, uint64_t position) {
    return hash_mix(seed + (position + 1) * 0x9e3779b97f4a7c15ULL);
}

/* hash_at as a number in [0, 1). Converting from 32 bits lets a loop vectorise. */
FORMULA float hash_uniform(uint64_t seed, uint64_t position) {
    return (float)(int32_t)(hash_at(seed, position) >> 40) * 0x1p-24f;
}
