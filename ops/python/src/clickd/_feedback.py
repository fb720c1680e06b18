"""Feedback as a message, and its retries, whichever way it then takes."""

import math
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, Self, TypeVar

from clickd._columns import convert_each, put_rows
from clickd._errors import ClickdError, InvalidArgumentError
from clickd._retries import patiently
from clickd._tables import Cells, Row, Table, Values, cells_of, items_of, read_table
from clickd._values import number_of, text_of
from clickd._wire import MESSAGES, check_count, serialize

T = TypeVar("T")

_LARGEST_WEIGHT = 1e9


def _label(value: object) -> float:
    number = number_of(value)
    if math.isnan(number):
        raise ValueError("the label is missing")
    if number not in (0, 1, -1):
        raise ValueError(f"{value!r} is not a label; use 0 or 1")
    return number


def _weight(value: object) -> float:
    number = number_of(value)
    if number < 0 or number > _LARGEST_WEIGHT:
        raise ValueError(f"{number:g} is not a weight; use 0 to {_LARGEST_WEIGHT:g}")
    return number


def _event_id(value: object) -> bytes:
    if not (text := text_of(value)):
        raise ValueError("the id is missing")
    return text


def convert_values(convert: Callable[[Any], T], values: Any, what: str) -> list[T]:
    items = items_of(cells_of(values, what))
    return convert_each(convert, items, lambda row: f"row {row}: {what}")


def one_or_many(values: Any) -> Any:
    """So that an id's text is not taken for a list of letters."""
    if isinstance(values, str | bytes | bytearray) or not isinstance(values, Iterable):
        return [values]
    return values if hasattr(values, "__array__") else list(values)


def _take_column(columns: dict[str, Cells], name: str, what: str) -> Cells:
    if name not in columns:
        raise InvalidArgumentError(f"{what}: the candidates have no column {name!r}")
    return columns.pop(name)


_CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "labels": _label,
    "weights": _weight,
    "impression_ids": _event_id,
}


def _message(
    candidates: Table, context: Row | None, names: Sequence[str] | None, **per_row: Any
) -> Any:
    """Its outcomes are checked here, since Redis would take bad ones without a word."""
    message = MESSAGES["Feedback"]()
    rows, columns = read_table(candidates, names)
    for field, given in per_row.items():
        if given is None and field == "weights":
            continue
        values = _take_column(columns, given, field) if isinstance(given, str) else given
        converted = convert_values(_CONVERTERS[field], values, field)
        if len(converted) != rows:
            raise InvalidArgumentError(f"there are {len(converted)} {field} for {rows} rows")
        getattr(message, field).extend(converted)
    put_rows(message, rows, columns, context)
    return message


def _put_clicks(message: Any, ids: Any) -> None:
    message.click_ids.extend(convert_values(_event_id, one_or_many(ids), "click ids"))
    check_count(len(message.click_ids), "clicks")


class FeedbackSender(ABC, Generic[T]):
    """Each call sends one message, which is learned whole or not at all.

    A message without a `batch_id` gets a random one, so that it can be sent again after a
    TransientError, for up to `retry_for` seconds, and still be learned only once.
    """

    def __init__(self, model: str, retry_for: float) -> None:
        self._model = model
        self._retry_for = retry_for

    def send_labels(
        self,
        candidates: Table,
        labels: Values | str,
        *,
        context: Row | None = None,
        weights: Values | str | None = None,
        weights_are_final: bool = False,
        columns: Sequence[str] | None = None,
        batch_id: str | bytes | None = None,
    ) -> T:
        """Rows whose outcome is known. `labels` and `weights` may name a column of candidates.

        With `weights_are_final`, the daemon's negative_sample_rate does not apply to these rows.
        """
        message = _message(candidates, context, columns, labels=labels, weights=weights)
        message.weights_are_final = weights_are_final
        return self._send(message, batch_id)

    def send_impressions(
        self,
        candidates: Table,
        impression_ids: Values | str,
        *,
        context: Row | None = None,
        weights: Values | str | None = None,
        weights_are_final: bool = False,
        click_ids: Values = (),
        columns: Sequence[str] | None = None,
        batch_id: str | bytes | None = None,
    ) -> T:
        """Ads that were shown, to wait for a click. `impression_ids` may name a column."""
        message = _message(
            candidates, context, columns, impression_ids=impression_ids, weights=weights
        )
        message.weights_are_final = weights_are_final
        _put_clicks(message, click_ids)
        return self._send(message, batch_id)

    def send_clicks(
        self, click_ids: Values | str | bytes | int, *, batch_id: str | bytes | None = None
    ) -> T:
        """The id of an impression that was clicked, or those of several."""
        message = MESSAGES["Feedback"]()
        _put_clicks(message, click_ids)
        return self._send(message, batch_id)

    def _send(self, message: Any, batch_id: str | bytes | None) -> T:
        message.model = self._model
        given = os.urandom(16) if batch_id is None else batch_id
        [message.batch_id] = convert_each(_event_id, [given], lambda _: "batch_id")
        try:
            payload = serialize(message)
            return patiently(lambda: self._deliver(payload), self._retry_for)
        except ClickdError as error:
            error.batch_id = message.batch_id
            raise

    @abstractmethod
    def _deliver(self, payload: bytes) -> T:
        """One attempt."""

    @abstractmethod
    def close(self) -> None:
        """Closes the connection."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
