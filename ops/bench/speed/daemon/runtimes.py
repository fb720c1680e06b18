"""The runtimes that a peer server may wrap, and the one tensor that an ad request is sent as."""

from dataclasses import astuple, dataclass

import numpy as np
from numpy.typing import NDArray

from .. import onnxruntime_scoring, openvino_scoring
from ..checkpoint import Checkpoint, Floats
from ..contenders import Contender, PeerScorer
from ..race import Race
from ..torch_model import Form, Weights
from ..workload import AD, CONTEXT_IDS, IDS, NUMBERS, Traffic, draw

PROGRAMS = {"ONNX Runtime": onnxruntime_scoring.candidates, "OpenVINO": openvino_scoring.candidates}
FLOATING = [("ONNX Runtime", "fp32"), ("OpenVINO", "fp32"), ("OpenVINO", "bf16")]
INTEGER = [("ONNX Runtime", "int8")]

USER, ITEMS = NUMBERS, NUMBERS + CONTEXT_IDS  # where they start in a request's tensor
WORDS = ITEMS + AD.rows * (IDS - CONTEXT_IDS)


@dataclass(frozen=True)
class Runtime:
    """Enough for another process to build the same contender."""

    program: str
    asked: str
    ran: str
    form: tuple[bool, ...]  # the fields of a Form
    alone: float  # requests a second, without a server


def fastest(race: Race, among: list[tuple[str, str]]) -> Runtime:
    race.results.clear()
    for program, precision in among:
        race.enter_best((PROGRAMS[program], precision))
    best = max(race.run(), key=lambda result: result.rate)
    c = best.contender
    assert isinstance(c.scorer, PeerScorer)
    return Runtime(c.program, c.asked, c.ran, astuple(c.scorer.form), best.rate / AD.rows)


def build(runtime: Runtime, checkpoint: Checkpoint) -> Contender:
    candidates, example = PROGRAMS[runtime.program], draw(checkpoint, AD, 1)
    [contender] = candidates(runtime.asked, Weights(checkpoint), Form(*runtime.form), example)
    return contender


def pack(traffic: Traffic, message: int) -> bytes:
    """Logarithms and 32-bit row numbers, which spare a peer work that clickd does. One tensor costs
    a server less than three."""
    rows = [each[message].astype("<i4").tobytes() for each in (traffic.user, traffic.item)]
    return b"".join([np.log1p(traffic.numbers[message]).tobytes(), *rows])


class PackedScorer:
    def __init__(self, contender: Contender) -> None:
        assert isinstance(contender.scorer, PeerScorer)
        self.scorer = contender.scorer
        self.numbers, *ids = self.scorer.buffers
        self.user, self.items = ids if len(ids) == 2 else np.split(ids[0], [CONTEXT_IDS], axis=1)

    def scores(self, words: NDArray[np.int32]) -> Floats:
        """They last until the next call."""
        self.numbers[:] = words[:USER].view(np.float32)
        self.user[:] = words[USER:ITEMS]
        self.items[:] = words[ITEMS:].reshape(self.items.shape)
        return self.scorer.result(self.scorer.call())
