"""The 64-bit id that a value stands for, in files, requests, feedback and checkpoints alike."""

import re

import xxhash

from clickd._values import DOUBLE_LIMIT, as_single, shortest_text, text_of

__all__ = ["encode_id"]

_MOST_DIGITS = 17
_BLANKS = b" \t"
_WITH_FEW_DIGITS = re.compile(rb"-?[0-9]\.([0-9]{5,8})[eE]\+([0-9]+)")
_PLAIN_INTEGER = re.compile(rb"(-?(?:0|[1-9][0-9]{0,19}))(?:\.0)?")
_WITH_POINT = re.compile(rb"(?P<whole>-?(?:0|[1-9][0-9]*|(?=\.[0-9])))\.(?P<fraction>[0-9]*)")
_WITH_EXPONENT = re.compile(rb"-?[0-9](?:\.[0-9]*[eE][+-]?|[eE][+-])[0-9]{1,2}")


def encode_id(value: int | str | bytes | float | None, *, verbatim: bool = False) -> int | None:
    """The unsigned id to send for one value, or None for None, NaN or empty text.

    An integer that fits int64 or uint64 is its own 64 bits, and text is its XXH3-64 hash. All
    spellings of a number are one id, and spaces around text are dropped.

    Give `verbatim` for a feature that has that key, and for a
    model with `data.value_rules: 1`.

    Booleans and words such as NULL are hashed like other text. The daemon knows those hashes, and
    reads them as the feature says. A float that may have lost digits raises ValueError.
    """
    text = text_of(value) if verbatim else text_of(value).strip(_BLANKS)
    if not text:
        return None
    return _id_of_text(text if verbatim else _usual_spelling(text))


def has_other_spellings(text: bytes) -> bool:
    """If not, it has one id whatever the feature's rules are."""
    is_number = _WITH_POINT.fullmatch(text) or _WITH_EXPONENT.fullmatch(text)
    return bool(is_number) or text != text.strip(_BLANKS)


def _id_of_text(text: bytes) -> int:
    plain = _PLAIN_INTEGER.fullmatch(text)
    if plain and -(2**63) <= (number := int(plain[1])) < 2**64:
        return number % 2**64
    return xxhash.xxh3_64_intdigest(text)


def _usual_spelling(text: bytes) -> bytes:
    if decimal := _WITH_POINT.fullmatch(text):
        whole, fraction = decimal["whole"], decimal["fraction"].rstrip(b"0")
        if not fraction:
            return whole if whole.strip(b"-") else b"0"
        if len((whole + fraction).lstrip(b"-0")) > _MOST_DIGITS:
            return text
    elif not _WITH_EXPONENT.fullmatch(text):
        return text
    number = float(text)
    if (few := _WITH_FEW_DIGITS.fullmatch(text)) and len(few[1]) < int(few[2]):
        raise ValueError(
            f"{text.decode()} was written from a float, so its last digits are lost; "
            "give it as an integer"
        )
    if abs(number) >= DOUBLE_LIMIT:
        raise ValueError(
            f"{text.decode()} was written from a float, which loses digits above 2^53; "
            "give it as an integer"
        )
    if number.is_integer():
        return b"%d" % number
    return shortest_text(number, is_single=as_single(number) == number)
