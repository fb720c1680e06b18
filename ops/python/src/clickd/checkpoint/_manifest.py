"""manifest.json, which holds its own checksum."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from xxhash import xxh3_64_hexdigest

MANIFEST = "manifest.json"
FORMAT = 6  # the format that is written; every format up to it is read
CHECKSUM_KEY = "manifest_xxh3"
BLANK_CHECKSUM = "0" * 16


class CheckpointError(ValueError):
    """A checkpoint is damaged or does not fit its settings, or its place is taken."""


@contextmanager
def blamed_on(place: object) -> Iterator[None]:
    """Names the place in whatever bad content raises."""
    try:
        yield
    except CheckpointError:
        raise
    except FileNotFoundError:
        raise CheckpointError(f"{place} is missing, so this is no complete checkpoint") from None
    except KeyError as error:
        raise CheckpointError(f"{place}: {error} is missing") from None
    except (AttributeError, TypeError, ValueError) as error:
        raise CheckpointError(f"{place}: {error}") from None


def _with_last_replaced(text: bytes, old: str, new: str) -> bytes:
    before, _, after = text.rpartition(old.encode())
    return before + new.encode() + after


def parse_manifest(text: bytes) -> dict[str, Any]:
    manifest: dict[str, Any] = json.loads(text)
    if manifest["format"] not in range(1, FORMAT + 1):
        raise ValueError(
            f"it has format {manifest['format']}, and this package reads up to {FORMAT}"
        )
    checksum = manifest[CHECKSUM_KEY]
    if xxh3_64_hexdigest(_with_last_replaced(text, checksum, BLANK_CHECKSUM)) != checksum:
        raise ValueError("its checksum does not match, so it was edited or damaged")
    return manifest


def manifest_text(members: dict[str, Any]) -> bytes:
    signed = members | {CHECKSUM_KEY: BLANK_CHECKSUM}
    text = (json.dumps(signed, indent=2, allow_nan=False) + "\n").encode()
    return _with_last_replaced(text, BLANK_CHECKSUM, xxh3_64_hexdigest(text))


def has_our_manifest(folder: Path) -> bool:
    """Looks inside the file, since another program's may have the same name."""
    path = folder / MANIFEST
    return path.is_file() and f'"{CHECKSUM_KEY}"'.encode() in path.read_bytes()
