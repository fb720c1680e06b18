"""The copy of the program in which a chosen call fails or kills: tests/faults/saboteur.c."""

import mmap
import os
import struct

from support.program import BUILD, Clickd

CALLS = ("allocate", "write", "sync", "rename", "remove")
DEEDS = (None, "fail", "die before", "die after")
NEVER = 10**9

# `ops/test.sh long` sets it, for as many faults and as much time as a release is given.
LONG = bool(os.environ.get("CLICKD_LONG"))


class Sabotaged(Clickd):
    def __init__(self, folder, device="cpu"):
        super().__init__(folder, device)
        self.program = BUILD / "clickd-sabotaged"
        path = self.environment["SABOTEUR_ORDERS"] = str(folder / "orders")
        with open(path, "w+b") as file:
            file.truncate(128)
            self.orders = mmap.mmap(file.fileno(), 0)

    def arm(self, deed, call, pattern="", nth=1):
        """For the nth such call from now on, on a file whose path has the pattern."""
        self.disarm()
        order = CALLS.index(call), DEEDS.index(deed), pattern.encode()
        struct.pack_into("ii64s", self.orders, 4, *order)
        self.orders[:4] = struct.pack("i", nth)

    def calls_left(self):
        return max(struct.unpack_from("i", self.orders)[0], 0)

    def disarm(self):
        """Returns whether it has struck."""
        struck = self.calls_left() == 0
        self.orders[:4] = bytes(4)
        return struck

    def count(self, call, action):
        """How many such calls the action makes."""
        self.arm("fail", call, nth=NEVER)
        action()
        made = NEVER - self.calls_left()
        self.disarm()
        return made
