"""What an operator calls: clickd.v1.Admin."""

import json
import os
from collections.abc import Mapping
from contextlib import closing
from datetime import UTC, datetime
from typing import Any, TypeAlias

from clickd._channel import Channel
from clickd._credentials import Tls, token_of
from clickd._errors import InvalidArgumentError, UnavailableError
from clickd._feedback import convert_values, one_or_many
from clickd._tables import Values
from clickd._values import text_of
from clickd._wire import MESSAGES, serialize
from clickd.ids import encode_id, has_other_spellings

Report: TypeAlias = dict[str, Any]
Path: TypeAlias = str | os.PathLike[str]
Time: TypeAlias = str | datetime

_SOCKET = "admin.sock"


def _checked_token(given: str | None) -> str:
    if not (token := token_of("admin", given)):
        raise InvalidArgumentError("address= needs the daemon's token= or CLICKD_ADMIN_TOKEN")
    return token


def _time_text(time: Time | None, name: str) -> str:
    if isinstance(time, datetime):
        if time.utcoffset() is None:
            raise InvalidArgumentError(f"{name}: give the datetime a time zone")
        return time.astimezone(UTC).isoformat(timespec="milliseconds")
    # An empty text would stand for no time, and `resume` would then skip everything.
    if time is not None and not (isinstance(time, str) and time):
        raise InvalidArgumentError(f"{name}: {time!r} is not a time")
    return time or ""


def _setting_text(value: Any) -> str:
    """JSON is also YAML. NumPy's numbers and arrays have a tolist()."""
    return value if isinstance(value, str) else json.dumps(value, default=lambda v: v.tolist())


def _id_text(value: Any) -> str:
    """Only the daemon knows whether the feature is verbatim. Other text may be no valid string."""
    if not (text := text_of(value)):
        raise ValueError("the id is missing")
    return text.decode() if has_other_spellings(text) else str(encode_id(text))


class Admin:
    """Operates a daemon: by its state folder, or by its --admin address and token.

    Each method returns what the command of its name prints with --json. A call connects anew, so
    there is nothing to close, and waits as long as the daemon takes unless there is a `timeout`.
    """

    def __init__(
        self,
        state: Path | None = None,
        *,
        address: str | None = None,
        token: str | None = None,
        timeout: float | None = None,
        tls: Tls | None = None,
    ) -> None:
        if (state is None) == (address is None):
            raise InvalidArgumentError("give either a state folder or address=")
        self._state = "" if state is None else os.path.join(os.getcwd(), state)
        self._address = address
        self._token = None if address is None else _checked_token(token)
        self._timeout = timeout
        self._tls = None if address is None else tls

    def status(self) -> Report:
        return self._call("Status")

    def save(self, path: Path) -> Report:
        """Writes the serving weights, as of one step, to a checkpoint."""
        return self._call("Save", path=self._daemons_path(path))

    def load(
        self,
        path: Path,
        *,
        set: Mapping[str, Any] | None = None,
        force: bool = False,
        catch_up: bool = False,
        since: Time | None = None,
    ) -> Report:
        """Returns once the checkpoint serves. `set` is as in {"train.batch_size": 64}."""
        if catch_up and since is not None:
            raise InvalidArgumentError("give either catch_up or since, not both")
        return self._call(
            "Load",
            path=self._daemons_path(path),
            set=[f"{key}={_setting_text(value)}" for key, value in (set or {}).items()],
            force=force,
            catch_up=catch_up,
            since=_time_text(since, "since"),
        )

    def rollback(self) -> Report:
        """Serves the previous version again, and pauses learning."""
        return self._call("Rollback")

    def pause(self) -> Report:
        return self._call("Pause")

    def resume(
        self, *, skip: bool = False, since: Time | None = None, until: Time | None = None
    ) -> Report:
        """With `skip`, goes on without the feedback that waits, or without that of a span."""
        return self._call(
            "Resume", skip=skip, since=_time_text(since, "since"), until=_time_text(until, "until")
        )

    def forget(self, feature: str, ids: Values | str | bytes | int) -> Report:
        """Removes the rows of one id or of several."""
        texts = convert_values(_id_text, one_or_many(ids), "ids")
        return self._call("Forget", feature=feature, ids=texts)

    def _daemons_path(self, path: Path) -> str:
        if self._address is not None and not os.path.isabs(path):
            raise InvalidArgumentError(
                f"{os.fspath(path)}: with address=, a path is on the daemon's machine, "
                "and must be absolute"
            )
        return os.path.join(os.getcwd(), path)

    def _call(self, method: str, **fields: Any) -> Report:
        request = serialize(MESSAGES[f"{method}Request"](**fields))
        if self._address is not None:
            return self._call_at(self._address, method, request)
        try:
            folder = os.open(self._state, os.O_RDONLY | os.O_DIRECTORY)
        except OSError as cause:
            raise UnavailableError(f"no daemon runs in {self._state}: {cause.strerror}") from None
        try:
            # By its descriptor, since a socket's address holds only 107 bytes of a path.
            return self._call_at(f"unix:/proc/self/fd/{folder}/{_SOCKET}", method, request)
        except UnavailableError as failure:
            if not str(failure).startswith("no daemon answers"):
                raise
            raise UnavailableError(self._why_silent()) from None
        finally:
            os.close(folder)

    def _call_at(self, address: str, method: str, request: bytes) -> Report:
        with closing(Channel(address, "Admin", self._tls)) as channel:
            report: Report = json.loads(
                channel.call(method, request, "Report", self._timeout, self._token).json
            )
        return report

    def _why_silent(self) -> str:
        socket = os.path.join(self._state, _SOCKET)
        forbidden = os.path.exists(socket) and not os.access(socket, os.W_OK)
        why = "this user may not use it" if forbidden else "it has stopped, or is still starting"
        return f"no daemon answers at {socket}; {why}"
