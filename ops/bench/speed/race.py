"""One kind of request: finds each peer's best settings, checks all scores, and times the rounds."""

import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .checkpoint import Floats
from .contenders import ClickdScorer, Contender, PeerScorer
from .report import rate, table
from .torch_model import Form, Weights
from .torch_scoring import reference_scores
from .workload import Shape, Traffic
from .workshop import Workshop

# The most that a score may differ from PyTorch's in fp32. Scores have a deviation of about 0.1.
TOLERANCES = {"fp32": 1e-5, "bf16": 0.03, "int8": 0.06}

# In seconds. A contender that is far behind gets fewer requests.
LONGEST_TURN, LONGEST_TRIAL = 0.15, 0.015

# Many short ones, of which the best counts, so that a noisy moment cannot rob a peer of a setting.
TRIAL_ROUNDS = 8
MOST_CANDIDATES = 12  # of one peer in one precision

TURNS_PER_ROUND = 3  # short ones, so that the contenders of a turn meet the same noise

Candidates = Callable[[str, Weights, Form, Traffic], Iterator[Contender]]
Peer = tuple[Candidates, str]  # with a precision


@dataclass(frozen=True)
class Portions:
    """How many requests go into each thing that is done with a contender."""

    check: int
    trial: int
    round: int

    @staticmethod
    def of(shape: Shape) -> "Portions":
        if shape.rows == 1:
            return Portions(check=200, trial=20, round=100)
        return Portions(check=4, trial=3, round=max(2560 // shape.rows, 8))

    def in_all(self, peers: int, others: int, rounds: int) -> int:
        trials = peers * MOST_CANDIDATES * TRIAL_ROUNDS * self.trial
        return self.check + trials + (peers + others) * rounds * TURNS_PER_ROUND * self.round


@dataclass
class Result:
    contender: Contender
    difference: float  # the largest, from the reference's scores
    tried: dict[str, float] = field(default_factory=dict)  # rates, by settings
    rates: list[float] = field(default_factory=list)  # rows a second, by round

    @property
    def rate(self) -> float:
        return statistics.median(self.rates)

    @property
    def agrees(self) -> bool:
        return self.difference <= TOLERANCES[self.contender.ran]  # not so for NaN

    def figures(self) -> dict[str, Any]:
        c = self.contender
        found = {"program": c.program, "asked": c.asked, "ran": c.ran, "settings": c.settings}
        found_too = {"rows_per_second": self.rate, "rounds": self.rates, "tried": self.tried}
        return found | found_too | {"largest_difference": self.difference}

    def settings(self) -> str:
        scorer = self.contender.scorer
        if isinstance(scorer, ClickdScorer):
            return f"{self.contender.settings}, {scorer.hits / scorer.lookups:.1%} of ids cached"
        return self.contender.settings


class Race:
    def __init__(self, workshop: Workshop, weights: Weights, traffic: Traffic) -> None:
        self.workshop, self.weights, self.traffic = workshop, weights, traffic
        self.portions = Portions.of(traffic.shape)
        self.used = 0
        self.checked = self.take(self.portions.check)
        self.expected: Floats = reference_scores(weights, traffic, self.checked)
        self.results: list[Result] = []

    def take(self, count: int) -> range:
        """No request is timed twice, or it would find its rows in the processor's caches."""
        self.used += count
        assert self.used <= len(self.traffic)
        return range(self.used - count, self.used)

    def fitting(self, result: Result, count: int, seconds: float) -> int:
        if known := [*result.rates, *result.tried.values()]:
            return min(count, max(int(seconds * max(known) / self.traffic.shape.rows), 1))
        return count

    def measure(self, result: Result, count: int, seconds: float) -> None:
        messages = self.take(count)[: self.fitting(result, count, seconds)]
        taken = result.contender.scorer.median_seconds(messages)
        result.rates.append(self.traffic.shape.rows / taken)

    def check(self, contender: Contender) -> Result:
        """This warms it up, too."""
        scores = contender.scorer.scores(self.checked)
        return Result(contender, float(np.abs(scores - self.expected).max()))

    def enter(self, contender: Contender) -> None:
        self.results.append(self.check(contender))

    def forms(self) -> list[Form]:
        # Only DeepFM reads the wide weights, so only it can gain by having them at hand.
        reads_wide = self.weights.checkpoint.settings["model"]["type"] == "deepfm"
        return [
            Form(wide_apart, context_once)
            for wide_apart in ((True, False) if reads_wide else (True,))
            for context_once in ((False, True) if self.traffic.shape.context else (False,))
        ]

    def enter_best(self, peer: Peer, forms: list[Form] | None = None) -> Form:
        """A candidate that disagrees is entered instead, so that it cannot go unnoticed."""
        candidates, precision = peer
        trials = [
            self.check(contender)
            for form in forms or self.forms()
            for contender in candidates(precision, self.weights, form, self.traffic)
        ]
        with self.workshop.timing():
            self.run_rounds(trials, TRIAL_ROUNDS, self.portions.trial, LONGEST_TRIAL)
        best = max(trials, key=lambda trial: (not trial.agrees, max(trial.rates)))
        tried = {trial.contender.settings: max(trial.rates) for trial in trials}
        self.results.append(Result(best.contender, best.difference, tried))
        assert isinstance(best.contender.scorer, PeerScorer)
        return best.contender.scorer.form

    def run_rounds(self, results: list[Result], rounds: int, count: int, seconds: float) -> None:
        for result in results * rounds:
            self.measure(result, count, seconds)

    def run(self) -> list[Result]:
        """A virtual machine's host can take a fault on the first use of memory that lay idle, and
        clickd's did during the peers' trials. So all rounds are rehearsed. By a request's second
        turn, thousands of others have pushed its rows out of the processor's caches."""
        turns, first = self.workshop.rounds * TURNS_PER_ROUND, self.used
        with self.workshop.timing():
            for result in self.results * turns:
                messages = self.take(self.portions.round)
                fitting = self.fitting(result, len(messages), LONGEST_TURN)
                result.contender.scorer.median_seconds(messages[:fitting])
            self.used = first
            self.run_rounds(self.results, turns, self.portions.round, LONGEST_TURN)
        return self.results


def failures(title: str, results: list[Result]) -> list[str]:
    return [
        f"{title}: a score of {result.contender.title} is off by {result.difference:.2g}"
        for result in results
        if not result.agrees
    ]


def results_table(results: list[Result], rows: int) -> str:
    header = ["", "Candidates a second", "Rounds", "µs a request", "Scores off by", "Settings"]
    lines = [
        [
            result.contender.title,
            rate(result.rate),
            f"{rate(min(result.rates))} to {rate(max(result.rates))}",
            rate(1e6 * rows / result.rate),
            f"{result.difference:.0e}",
            result.settings(),
        ]
        for result in results
    ]
    return table(header, lines)
