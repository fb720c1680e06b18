"""A disk that loses power. It knows what was synced from tests/faults/recorder.c.

It promises no more than POSIX does. Syncing a file does not sync its name, and of the changes that
were not synced, any may last without those before it. Only a sector is written whole, and only a
renaming within one folder is atomic."""

import os
import shutil
import struct
from collections import Counter
from enum import IntEnum
from itertools import pairwise
from pathlib import Path

SECTOR = 512
HEADER = struct.Struct("4Q")
Event = IntEnum(
    "Event",
    "FILE_OPENED FOLDER_MADE RESIZED WRITTEN WRITTEN_THROUGH SYNCED"
    " RENAMED EXCHANGED LINKED REMOVED",
    start=0,
)


def put(content, offset, data):
    """Without data, cuts or extends the content to the offset."""
    content.extend(bytes(max(offset - len(content), 0)))
    content[offset : None if data is None else offset + len(data)] = data or b""


def sectors(offset, data):
    edges = [0, *range(-offset % SECTOR or SECTOR, len(data), SECTOR), len(data)]
    return [(offset + a, data[a:b]) for a, b in pairwise(edges)]


class File:
    def __init__(self, content=b""):
        self.synced = bytearray(content)
        self.changes = []  # since the last sync: an offset, data, and whether it is sure to last

    def sync(self):
        for offset, data, _ in self.changes:
            put(self.synced, offset, data)
        self.changes = []

    def remains(self, fate):
        content = bytearray(self.synced)
        for offset, data, is_sure in self.changes:
            for piece in [(offset, data)] if is_sure else fate.of_write(offset, data):
                put(content, *piece)
        return bytes(content)


class Folder:
    def __init__(self, entries=()):
        self.entries, self.synced = dict(entries), dict(entries)
        self.changes = []  # each gives some names a new file or folder, or None

    def change(self, names):
        self.entries |= names
        self.changes.append(names)

    def sync(self):
        self.synced, self.changes = dict(self.entries), []

    def remains(self, fate):
        entries = dict(self.synced)
        for names in self.changes:
            entries |= names if fate.keeps("name") else {}
        return {name: entry.remains(fate) for name, entry in entries.items() if entry}


class Fate:
    """Decides about each change that was not synced, and counts its decisions."""

    def __init__(self, chance, kept_share):
        self.chance, self.kept_share, self.counts = chance, kept_share, Counter()

    def keeps(self, what):
        is_kept = self.chance.random() < self.kept_share
        self.counts[f"{what}s {'kept' if is_kept else 'dropped'}"] += 1
        return is_kept

    def of_write(self, offset, data):
        if data and len(data) > SECTOR and self.chance.random() > (1 + self.kept_share) / 2:
            self.counts["writes torn"] += 1
            return [piece for piece in sectors(offset, data) if self.chance.random() < 0.5]
        return [(offset, data)] if self.keeps("write") else []


def read_tree(path):
    """Without sockets, and with LMDB's lock files empty: it fills those through a map."""
    if path.is_dir():
        entries = sorted(each for each in path.iterdir() if not each.is_socket())
        return {each.name: read_tree(each) for each in entries}
    return b"" if path.name.endswith("-lock") else path.read_bytes()


def write_tree(path, tree):
    if isinstance(tree, bytes):
        path.write_bytes(tree)
        return
    path.mkdir(0o700)
    for name, entry in tree.items():
        write_tree(path / name, entry)


def as_synced(tree):
    if isinstance(tree, bytes):
        return File(tree)
    return Folder({name: as_synced(entry) for name, entry in tree.items()})


def entries_of(record):
    """A kill may have cut the last one short."""
    at = 0
    while at + HEADER.size <= len(record):
        event, offset, path_size, size = HEADER.unpack_from(record, at)
        path_at = at + HEADER.size
        at = path_at + path_size + size
        if at <= len(record):
            yield Event(event), record[path_at : at - size], offset, record[at - size : at]


class Disk:
    """The folder `root`, as the sabotaged program changes it. All that it holds now is synced."""

    def __init__(self, clickd, root, ignores_syncs=False):
        self.root, self.ignores_syncs = root.resolve(), ignores_syncs
        self.record = root.with_suffix(".record")
        self.counts = Counter()
        clickd.environment["SABOTEUR_RECORD"] = str(self.record)
        self.power_on()

    def power_on(self):
        self.record.write_bytes(b"")
        self.top = Folder({self.root.name: as_synced(read_tree(self.root))})

    def locate(self, path):
        """The folder and the name. What lies outside the root gets a folder that nothing keeps."""
        path = Path(os.fsdecode(path))
        if not path.is_relative_to(self.root):
            return Folder(), ""
        folder = self.top
        *above, name = path.relative_to(self.root.parent).parts
        for each in above:
            folder = folder.entries[each]
        return folder, name

    def move(self, event, folder, name, target):
        other, other_name = self.locate(target)
        moved, replaced = folder.entries.get(name), other.entries.get(other_name)
        left = {Event.RENAMED: {name: None}, Event.EXCHANGED: {name: replaced}}.get(event, {})
        if other is folder:
            folder.change(left | {other_name: moved})
        else:
            folder.change(left)
            other.change({other_name: moved})

    def follow(self, event, path, offset, data):
        folder, name = self.locate(path)
        entry = folder.entries.get(name)
        if event in (Event.FILE_OPENED, Event.FOLDER_MADE) and not entry:
            folder.change({name: File() if event == Event.FILE_OPENED else Folder()})
        elif not entry:
            return
        elif event == Event.REMOVED:
            folder.change({name: None})
        elif event in (Event.RENAMED, Event.EXCHANGED, Event.LINKED):
            self.move(event, folder, name, data)
        elif event in (Event.RESIZED, Event.WRITTEN, Event.WRITTEN_THROUGH):
            is_sure = event == Event.WRITTEN_THROUGH and not self.ignores_syncs
            entry.changes.append((offset, data or None, is_sure))
        elif event == Event.SYNCED and not self.ignores_syncs:
            entry.sync()

    def lose_power(self, chance, check_record=True, kept_shares=(0, 0.5, 0.5, 0.9)):
        """Once the program is dead. Its record is whole only if the saboteur killed it."""
        for entry in entries_of(self.record.read_bytes()):
            self.follow(*entry)
        root = self.top.entries[self.root.name]
        if check_record:
            is_whole = root.remains(Fate(chance, kept_share=1)) == read_tree(self.root)
            assert is_whole, "the program changed a file by a call that is not recorded"
        fate = Fate(chance, chance.choice(kept_shares))
        shutil.rmtree(self.root)
        write_tree(self.root, root.remains(fate))
        self.counts += fate.counts
        self.power_on()
