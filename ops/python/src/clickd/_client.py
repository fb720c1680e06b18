"""What an ad server calls: clickd.v1.Predictor."""

import json
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clickd._channel import Channel
from clickd._columns import put_rows
from clickd._credentials import Tls, token_of
from clickd._feedback import FeedbackSender
from clickd._retries import patiently
from clickd._tables import Row, Table, read_table
from clickd._wire import MESSAGES, serialize


@dataclass(frozen=True, eq=False)
class Prediction:
    scores: NDArray[np.float32]
    """Click probabilities, in the candidates' order."""
    version: str
    step: int
    """The training step that every score comes from."""
    unknown_ids: int
    """Distinct ids that have no row."""
    degraded_ids: int
    """Distinct ids that could not be fetched in time; 0 on a single daemon."""


@dataclass(frozen=True)
class Receipt:
    accepted: int
    """Rows and clicks, which are now on the daemon's disk, or from a replica in Redis."""
    duplicates: int
    """Those that an earlier call or attempt with this batch_id brought."""


@dataclass(frozen=True)
class Description:
    version: str
    settings: dict[str, Any]
    """The sections name, data, features, model and train. An absent key has its default."""
    negative_sample_rate: float
    """The share of unclicked rows that the daemon takes feedback to hold."""


class Client(FeedbackSender[Receipt]):
    """Scores and feedback over gRPC. Threads may share one; a forked process needs its own.

    `address` is HOST:PORT or unix:PATH. With `model`, a daemon of another name refuses every call.
    After a TransientError, a call is tried again for up to `retry_for` seconds. `timeout` limits
    each attempt to send feedback, and the whole of any other call.
    """

    def __init__(
        self,
        address: str = "127.0.0.1:7070",
        *,
        model: str = "",
        timeout: float = 10.0,
        retry_for: float = 10.0,
        predict_token: str | None = None,
        feedback_token: str | None = None,
        tls: Tls | None = None,
    ) -> None:
        super().__init__(model, retry_for)
        self._timeout = timeout
        self._channel = Channel(address, "Predictor", tls)
        self._predict_token = token_of("predict", predict_token)
        self._feedback_token = token_of("feedback", feedback_token)

    def predict(
        self,
        candidates: Table,
        *,
        context: Row | None = None,
        columns: Sequence[str] | None = None,
        timeout: float | None = None,
    ) -> Prediction:
        """Scores the candidates, each together with the one row of `context`.

        They are a dict of columns, a list of dicts, a DataFrame, an Arrow table, a structured
        array, or a plain array of two dimensions with its names in `columns`.
        """
        request = MESSAGES["PredictRequest"](model=self._model)
        put_rows(request, *read_table(candidates, columns), context)
        seconds = self._timeout if timeout is None else timeout
        reply = self._ask("Predict", request, seconds, self._predict_token)
        scores = np.fromiter(reply.scores, np.float32, len(reply.scores))
        return Prediction(scores, reply.version, reply.step, reply.unknown_ids, reply.degraded_ids)

    def describe(self) -> Description:
        """The serving model's settings, which name its features."""
        request = MESSAGES["DescribeRequest"](model=self._model)
        token = self._predict_token or self._feedback_token
        reply = self._ask("Describe", request, self._timeout, token)
        settings = json.loads(reply.settings_json)
        return Description(reply.version, settings, reply.negative_sample_rate or 1.0)

    def _ask(self, method: str, request: Any, seconds: float | None, token: str | None) -> Any:
        payload = serialize(request)
        deadline = math.inf if seconds is None else time.monotonic() + seconds

        def attempt() -> Any:
            left = None if seconds is None else deadline - time.monotonic()
            return self._channel.call(method, payload, f"{method}Response", left, token)

        return patiently(attempt, self._retry_for, deadline)

    def _deliver(self, payload: bytes) -> Receipt:
        reply = self._channel.call(
            "SendFeedback", payload, "FeedbackResponse", self._timeout, self._feedback_token
        )
        return Receipt(reply.accepted, reply.duplicates)

    def close(self) -> None:
        """Closes the connection."""
        self._channel.close()
