"""A folder that appears whole or not at all, and survives a crash once it has."""

import ctypes
import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import xxhash

from clickd.checkpoint._manifest import CheckpointError, has_our_manifest

AT_FDCWD, RENAME_EXCHANGE = -100, 2

# A checkpoint's files, with those that a snapshot or an unfinished run adds.
_OUR_FILE = re.compile(
    r"(manifest|stream)\.json|(dense|sightings|table-[0-9]{4})\.safetensors|since|first-epoch\.f32"
)


def write_file(path: Path, pieces: Iterable[bytes]) -> dict[str, Any]:
    """Returns the file's entry for the manifest."""
    checksum = xxhash.xxh3_64()
    path.parent.mkdir(exist_ok=True)
    with path.open("xb") as file:
        for piece in pieces:
            file.write(piece)
            checksum.update(piece)
        file.flush()
        os.fsync(file.fileno())
        return {"bytes": file.tell(), "xxh3": checksum.hexdigest()}


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _check_replaceable(target: Path) -> None:
    if not target.exists():
        return
    if not target.is_dir():
        raise CheckpointError(f"{target} is a file, but a checkpoint is a folder")
    for entry in target.iterdir():
        if entry.name == "best" and has_our_manifest(entry):
            _check_replaceable(entry)
        elif not (entry.is_file() and _OUR_FILE.fullmatch(entry.name) and has_our_manifest(target)):
            raise CheckpointError(
                f'{target} holds "{entry.name}", which is no part of a checkpoint; '
                "choose another folder"
            )


def _exchange(first: Path, second: Path) -> bool:
    """Swaps two names at once. False where the system or the file system cannot."""
    call = getattr(ctypes.CDLL(None), "renameat2", None)
    names = (AT_FDCWD, bytes(first), AT_FDCWD, bytes(second))
    return call is not None and call(*names, RENAME_EXCHANGE) == 0


def _publish(draft: Path, target: Path) -> None:
    """Afterwards `draft` names what was replaced, if anything."""
    if not os.path.lexists(target):
        draft.rename(target)
    elif not _exchange(draft, target):
        aside = target.rename(f"{draft}-replaced")
        try:
            draft.rename(target)
        except OSError:
            aside.rename(target)
            raise
        aside.rename(draft)


@contextmanager
def draft_of(path: str | os.PathLike[str]) -> Iterator[Path]:
    """An empty folder, under a name that a watching daemon ignores. It takes the path's place if
    the block ends well."""
    target = Path(os.path.abspath(path))
    _check_replaceable(target)
    made = [folder for folder in target.parents if not folder.exists()]
    draft = target.with_name(f"{target.name}.partial-{secrets.token_hex(4)}")
    draft.mkdir(parents=True)
    try:
        yield draft
        for folder, _, _ in os.walk(draft):
            _sync_folder(Path(folder))
        _check_replaceable(target)
        _publish(draft, target)
        for entry in (target, *made):
            _sync_folder(entry.parent)
    finally:
        if draft.is_symlink():
            draft.unlink()
        shutil.rmtree(draft, ignore_errors=True)
