"""The 64-bit id that a value stands for, in files, requests, feedback and checkpoints alike."""

import re

import xxhash

from clickd._values import text_of

__all__ = ["encode_id"]

_PLAIN_INTEGER = re.compile(rb"(-?(?:0|[1-9][0-9]{0,19}))(?:\.0)?")


def encode_id(value: int | str | bytes | float | None) -> int | None:
    """The unsigned id of a value, or None for a missing one: None, NaN or empty text.

    An integer that fits int64 or uint64 is its own 64 bits, also as plain decimal text or as a
    whole float. Anything else is the XXH3-64 hash of its text. NumPy's scalars are taken too.
    A float above 2^53 has lost digits, and raises ValueError.
    """
    text = text_of(value)
    if not text:
        return None
    plain = _PLAIN_INTEGER.fullmatch(text)
    if plain and -(2**63) <= (number := int(plain[1])) < 2**64:
        return number % 2**64
    return xxhash.xxh3_64_intdigest(text)
