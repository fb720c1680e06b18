"""Damage to files, aimed at bytes that are in use."""

import struct

from support.checkpoint import Checkpoint

PAGE_HEADER, NODE_HEADER, COMMIT_NUMBER, META_END = 16, 8, 144, 152
BRANCH, BIG_VALUE, SUB_TABLE = 1, 1, 2
NO_PAGE = 2**64 - 1


def flip(path, at, bit=0):
    """In place, so that a daemon that has the file mapped sees it."""
    with open(path, "r+b") as file:
        file.seek(at)
        byte = file.read(1)[0]
        file.seek(at)
        file.write(bytes([byte ^ 1 << bit]))


def spoil(path, content):
    """Flips a bit wherever the file has that content, since old pages may have it too."""
    whole = path.read_bytes()
    at = whole.index(content)
    while at >= 0:
        flip(path, at + len(content) // 2)
        at = whole.find(content, at + 1)


def row_bytes(checkpoint, feature, id_):
    """How the weights of a checkpoint's row begin in a store."""
    table = Checkpoint.read(checkpoint).table(feature)
    return table["vector"][table["ids"].tolist().index(id_)].tobytes()


class Pages:
    """The bytes of an LMDB file that its newest commit uses, as ranges: LMDB's own structure with
    the keys, and the values."""

    def __init__(self, content):
        self.content = content
        self.size = self.number("I", 40)
        self.structure = [range(at, at + META_END) for at in (0, self.size)]
        self.values = []
        self.commit_numbers = [COMMIT_NUMBER, self.size + COMMIT_NUMBER]
        meta = max(self.commit_numbers, key=lambda at: self.number("Q", at)) - COMMIT_NUMBER
        self.visit(self.number("Q", meta + 80), self.structure)  # the free pages
        self.visit(self.number("Q", meta + 128), self.structure)  # the names of the tables

    def number(self, kind, at):
        return struct.unpack_from(kind, self.content, at)[0]

    def visit(self, page, values):
        if page == NO_PAGE:
            return
        start = page * self.size
        pointers_end = start + self.number("H", start + 12)
        self.structure.append(range(start, pointers_end))
        for pointer in range(start + PAGE_HEADER, pointers_end, 2):
            node = start + self.number("H", pointer)
            low, flags, key_size = struct.unpack_from("IHH", self.content, node)
            key_end = node + NODE_HEADER + key_size
            self.structure.append(range(node, key_end))
            if self.number("H", start + 10) & BRANCH:
                self.visit(low | flags << 32, values)
            else:
                self.take_value(key_end, low, flags, values)

    def take_value(self, at, size, flags, values):
        if flags & BIG_VALUE:
            start = self.number("Q", at) * self.size
            self.structure += [range(at, at + 8), range(start, start + PAGE_HEADER)]
            at = start + PAGE_HEADER
        values.append(range(at, at + size))
        if flags & SUB_TABLE:
            self.visit(self.number("Q", at + 40), self.values)


def byte_in_use(path, chance):
    """LMDB's structure is a small part of a file, but gets half of the picks."""
    content = path.read_bytes()
    if path.suffix != ".mdb":
        return chance.randrange(len(content))
    pages = Pages(content)
    ranges = chance.choice([pages.structure, pages.values])
    return chance.choice(chance.choices(ranges, [len(each) for each in ranges])[0])
