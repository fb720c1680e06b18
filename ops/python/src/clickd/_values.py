"""A Python value as the text that a data file would hold for it."""

import math
import sys
from datetime import date, datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np

LARGEST_EXACT_FLOAT = 2.0**53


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
    raise TypeError(f"{type(value).__name__} is neither text nor a number")


def is_null(value: object) -> bool:
    """Whether it is one of the objects that stand for no value. NaN is a float, and is not."""
    if value is None or value is np.ma.masked:
        return True
    pandas = sys.modules.get("pandas")
    return pandas is not None and (value is pandas.NA or value is pandas.NaT)


def _text_of_float(value: "float | np.floating[Any]") -> bytes:
    wide = float(value)
    if math.isnan(wide):
        return b""
    if abs(wide) > LARGEST_EXACT_FLOAT:
        raise ValueError(
            f"{wide!r} came as a float above 2^53, so its last digits are lost; "
            "give it as an integer or as text"
        )
    if wide.is_integer():
        return b"%d" % wide
    if isinstance(value, np.float32 | np.float16):
        # The shortest text that gives those 32 bits, as the daemon finds it.
        texts = (b"%.*g" % (digits, wide) for digits in range(1, 10))
        return next(text for text in texts if float(np.float32(float(text))) == wide)
    return repr(wide).encode()


def _text_of_decimal(value: Decimal) -> bytes:
    if value.is_nan():
        return b""
    if value.is_infinite():
        raise ValueError(f"{value} is not finite")
    return b"%d" % int(value) if value == int(value) else str(value).encode()
