"""Tokens and certificates."""

import os
from dataclasses import dataclass
from pathlib import Path

from clickd._errors import InvalidArgumentError


@dataclass(frozen=True)
class Tls:
    """Paths of PEM files. Without `ca`, gRPC's own list of authorities is trusted."""

    ca: str | os.PathLike[str] | None = None
    cert: str | os.PathLike[str] | None = None
    key: str | os.PathLike[str] | None = None

    def _read(self) -> list[bytes | None]:
        if (self.cert is None) != (self.key is None):
            raise InvalidArgumentError("give both cert and key, or neither")
        return [None if p is None else Path(p).read_bytes() for p in (self.ca, self.key, self.cert)]


def token_of(kind: str, given: str | None) -> str | None:
    """Without one, that of the variable that the program reads too."""
    token = os.environ.get(f"CLICKD_{kind.upper()}_TOKEN", "") if given is None else given
    token = token.removeprefix("\ufeff").strip()
    if not (token.isascii() and token.isprintable()):
        raise InvalidArgumentError("the token must be one line of printable ASCII")
    return token or None
