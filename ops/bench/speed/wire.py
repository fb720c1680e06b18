"""Traffic as the messages of protos/clickd/v1/predictor.proto, written without a library."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from .checkpoint import Checkpoint, Integers
from .workload import CONTEXT_IDS, HISTORY_TARGET, IDS, NUMBERS, Traffic

NAME, IDS_FIELD, NUMBERS_FIELD, LENGTHS = 1, 2, 4, 5  # of a Column
ROWS, CONTEXT, CANDIDATES, LABELS = 2, 3, 4, 5  # of a PredictRequest and of Feedback
SCORES, VERSION, STEP = 1, 2, 3  # of a PredictResponse
PREDICT = "/clickd.v1.Predictor/Predict"


def varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def field(number: int, content: bytes) -> bytes:
    return varint(number << 3 | 2) + varint(len(content)) + content


def columns(name: str, number: int, values: np.ndarray, after: bytes = b"") -> list[bytes]:
    """A Column for each message, from [messages, ...] values."""
    start = field(NAME, name.encode())
    return [start + field(number, row.tobytes()) + after for row in np.ascontiguousarray(values)]


def messages(checkpoint: Checkpoint, traffic: Traffic) -> Iterator[bytes]:
    """Feedback if the traffic is labelled, and else PredictRequests."""

    def ids(table: int, row_numbers: Integers) -> list[bytes]:
        return columns(f"C{table + 1}", IDS_FIELD, checkpoint.ids_of(table, row_numbers))

    user = [columns(f"I{i + 1}", NUMBERS_FIELD, traffic.numbers[..., i]) for i in range(NUMBERS)]
    user += [ids(table, traffic.user[..., table]) for table in range(CONTEXT_IDS)]
    if traffic.history.size > 0:
        _, rows, length = traffic.history.shape
        history = checkpoint.ids_of(HISTORY_TARGET, traffic.history)
        user.append(columns("H", IDS_FIELD, history, field(LENGTHS, varint(length) * rows)))
    item = [ids(table, traffic.item[..., table - CONTEXT_IDS]) for table in range(CONTEXT_IDS, IDS)]
    user_field = CONTEXT if traffic.shape.context else CANDIDATES
    for i in range(len(traffic)):
        parts = [varint(ROWS << 3), varint(traffic.shape.rows)]
        parts += [field(user_field, column[i]) for column in user]
        parts += [field(CANDIDATES, column[i]) for column in item]
        if traffic.shape.labelled:
            parts.append(field(LABELS, traffic.labels[i].tobytes()))
        yield b"".join(parts)


def write_messages(path: Path, contents: Iterable[bytes]) -> None:
    """Each message follows its size: 4 bytes, little-endian."""
    with path.open("wb") as file:
        file.writelines(len(content).to_bytes(4, "little") + content for content in contents)
