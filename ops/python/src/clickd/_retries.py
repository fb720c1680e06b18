"""Trying a call again after a TransientError."""

import math
import random
import time
from collections.abc import Callable
from typing import TypeVar

from clickd._errors import TransientError

T = TypeVar("T")

_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 1.0


def patiently(attempt: Callable[[], T], retry_for: float, deadline: float = math.inf) -> T:
    """No attempt begins after `deadline`, which is a time.monotonic()."""
    give_up_at, longest = math.inf, _FIRST_PAUSE
    while True:
        try:
            return attempt()
        except TransientError:
            now = time.monotonic()
            # From the first failure, since a timeout may itself take all of `retry_for`.
            give_up_at = min(give_up_at, now + retry_for)
            # Unevenly, so that many callers do not all come back at once.
            pause = min(give_up_at - now, longest * random.SystemRandom().uniform(0.5, 1))
            if pause <= 0 or now + pause >= deadline:
                raise
        time.sleep(pause)
        longest = min(2 * longest, _LONGEST_PAUSE)
