"""The Python side of clickd, the click-through-rate daemon."""

from clickd.ids import encode_id

__version__ = "0.1.0"

__all__ = ["encode_id"]
