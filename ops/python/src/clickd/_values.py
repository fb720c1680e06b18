"""A Python value as the text that a data file would hold for it, or as a number."""

import math
import struct
import sys
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np

# From these sizes on, a float stands for several integers.
SINGLE_LIMIT, DOUBLE_LIMIT = 2.0**24, 2.0**53

MISSING_WORDS = (
    *("\\N", "NULL", "null", "None", "NA", "N/A", "n/a"),
    *("#N/A", "<NA>", "nan", "NaN", "-nan", "NaT"),
)
BOOLEANS = {"true": 1, "True": 1, "TRUE": 1, "t": 1, "false": 0, "False": 0, "FALSE": 0, "f": 0}


def text_of(value: object) -> bytes:
    """Empty for a missing value. TypeError or ValueError for what no file could hold."""
    if isinstance(value, str):
        return value.encode(errors="surrogateescape")
    if isinstance(value, bool | np.bool_):
        return b"true" if value else b"false"
    if isinstance(value, int | np.integer) and not isinstance(value, np.timedelta64):
        return b"%d" % int(value)
    if isinstance(value, float | np.floating):
        return _text_of_float(value)
    if isinstance(value, bytes | bytearray):
        return bytes(value)
    if is_null(value):
        return b""
    if isinstance(value, Decimal):
        return _text_of_decimal(value)
    if isinstance(value, UUID | date) and not isinstance(value, datetime):
        return str(value).encode()
    if is_arrow(value, "Scalar"):
        return text_of(_python_value(value))
    raise TypeError(f"{type(value).__name__} is neither text nor a number")


def number_of(value: object) -> float:
    """NaN for a missing value."""
    if isinstance(value, int | float | np.floating):
        return float(value)
    text = text_of(value).strip(b" \t")
    # Python alone reads 1_0 as a number, and passes over a line break at the end.
    if b"_" not in text and text == text.rstrip():
        with suppress(ValueError):
            return float(text)
    word = text.decode(errors="replace")
    if not word or word in MISSING_WORDS:
        return math.nan
    if word.lower() in BOOLEANS:
        return BOOLEANS[word.lower()]
    raise ValueError(f"{value!r} is not a number")


def is_null(value: object) -> bool:
    """Whether it is one of the objects that stand for no value. NaN is a float, and is not."""
    if value is None or value is np.ma.masked:
        return True
    if isinstance(value, np.datetime64 | np.timedelta64):
        return bool(np.isnat(value))
    pandas = sys.modules.get("pandas")
    return pandas is not None and (value is pandas.NA or value is pandas.NaT)


def is_arrow(value: object, *classes: str) -> bool:
    """Whoever has an object of pyarrow has imported it."""
    arrow = sys.modules.get("pyarrow")
    return arrow is not None and any(isinstance(value, getattr(arrow, c)) for c in classes)


def _python_value(scalar: Any) -> object:
    is_single = scalar.is_valid and is_arrow(scalar, "FloatScalar")
    return np.float32(scalar.as_py()) if is_single else scalar.as_py()


def _is_single(value: object) -> bool:
    return isinstance(value, np.float32 | np.float16)


def is_rounded(value: object) -> bool:
    """Whether it is a float so large that it may have lost its last digits."""
    limit = SINGLE_LIMIT if _is_single(value) else DOUBLE_LIMIT
    return isinstance(value, float | np.floating) and abs(float(value)) >= limit


def as_single(number: float) -> float:
    """The nearest 32-bit float, or infinity."""
    try:
        return float(struct.unpack("f", struct.pack("f", number))[0])
    except OverflowError:
        return math.copysign(math.inf, number)


def shortest_text(fraction: float, is_single: bool) -> bytes:
    """The first `%g` text that reads back as the same float, as the daemon finds it."""
    read = as_single if is_single else float
    texts = (b"%.*g" % (digits, fraction) for digits in range(1, 18))
    return next(text for text in texts if read(float(text)) == fraction)


def _text_of_float(value: "float | np.floating[Any]") -> bytes:
    wide = float(value)
    if math.isnan(wide):
        return b""
    if is_rounded(value):
        kind = "32-bit float above 2^24" if _is_single(value) else "float above 2^53"
        raise ValueError(
            f"{wide!r} came as a {kind}, so its last digits are lost; "
            "give it as an integer or as text"
        )
    if wide.is_integer():
        return b"%d" % wide
    return shortest_text(wide, is_single=True) if _is_single(value) else repr(wide).encode()


def _text_of_decimal(value: Decimal) -> bytes:
    if value.is_nan():
        return b""
    if value.is_infinite():
        raise ValueError(f"{value} is not finite")
    return b"%d" % int(value) if value == int(value) else str(value).encode()
