"""The average of the dense weights that scores, and the evidence that sets its pace."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from torch import Tensor

AVERAGED_OVER, AVERAGED_OVER_AT_LEAST, RECENT = 800, 256, 128
LEAST_SPEED = 1 / 4000
QUICKEST_CORRECTION, SLOWEST_CORRECTION = 100, 4000
FEWEST_BATCHES = 16
SHARE_OF_A_SHORT_LIFE = 0.4
SURPRISING = 2.5
WIDEST_CORRECTED_MISS = 0.2
BASE_RATE_WEIGHT = 16

INTERCEPT = "dense/wide.bias"


@dataclass
class Batch:
    labels: Tensor
    counted: Tensor
    unit_of_evidence: float
    share: float  # of a full batch

    def __len__(self) -> int:
        return len(self.labels)


@dataclass
class Evidence:
    """The members are those of a manifest's `pace`."""

    began_untrained: bool = False
    weight_0: float = 0
    weight_1: float = 0
    evidence: float = 0
    recent_evidence: float = 0
    recent_examples: float = 0
    recent_miss: float = 0
    miss_variance: float = 0
    correction: float = 0
    speed_put_off: float = 0

    def seeks_base_rate(self) -> bool:
        return self.began_untrained and min(self.weight_0, self.weight_1) < BASE_RATE_WEIGHT

    def base_rate(self) -> float:
        return (self.weight_1 + 0.5) / (self.weight_0 + self.weight_1 + 1)

    def follow_base_rate(self, batch: Batch) -> float:
        """Returns the change in its logit."""
        before = self.base_rate()
        self.weight_1 += float(batch.counted @ batch.labels)
        self.weight_0 += float(batch.counted @ (1 - batch.labels))
        p, weight = self.base_rate(), self.weight_0 + self.weight_1 + 1
        self.evidence = self.recent_evidence = weight * p * (1 - p) / batch.unit_of_evidence
        self.recent_examples += len(batch)
        return math.log(p / (1 - p)) - math.log(before / (1 - before))

    def expected(self, batch: Batch) -> float:
        return len(batch) * self.recent_evidence / max(self.recent_examples, 1)

    def speed(self, batch: Batch) -> float:
        e, deviations = (
            self.expected(batch),
            abs(self.recent_miss) / (self.miss_variance + 1) ** 0.5,
        )
        steady = min(e / AVERAGED_OVER, batch.share / FEWEST_BATCHES)
        surprised = min(deviations - SURPRISING, 1) * e / AVERAGED_OVER_AT_LEAST
        young = e / (SHARE_OF_A_SHORT_LIFE * self.evidence) if self.began_untrained else 0
        return max(steady, surprised, young)

    def speed_due(self, speed: float) -> float:
        """With that of the tiny steps before; 0 while it is still tiny."""
        self.speed_put_off += speed
        due = self.speed_put_off if speed and self.speed_put_off >= LEAST_SPEED else 0
        self.speed_put_off -= due
        return due

    def share_of_lr(self, batch: Batch) -> float:
        return min(self.expected(batch) / batch.share, 1) if self.recent_examples else 1

    def correct(self, evidence: float) -> None:
        age = QUICKEST_CORRECTION + self.evidence if self.began_untrained else math.inf
        gain = min(evidence / min(age, SLOWEST_CORRECTION), 1 / FEWEST_BATCHES)
        self.correction *= 1 - min(evidence / age, 1 / FEWEST_BATCHES) / 2
        miss = self.recent_miss / self.recent_evidence
        self.correction += gain * math.copysign(min(abs(miss), WIDEST_CORRECTED_MISS), miss)

    def note(self, batch: Batch, scores: Tensor) -> None:
        """`scores` are the served ones from before the step."""
        weights, misses = batch.counted / batch.unit_of_evidence, batch.labels - scores
        found = float(weights @ (scores * (1 - scores) + misses**2)) / 2
        kept = math.exp(-self.expected(batch) / RECENT)
        self.evidence += found
        self.recent_evidence = kept * self.recent_evidence + found
        self.recent_examples = kept * self.recent_examples + len(batch)
        self.recent_miss = kept * self.recent_miss + float(weights @ misses)
        self.miss_variance = kept**2 * self.miss_variance + float(weights**2 @ misses**2)


class Average:
    """Keeps the plain average, and adds the intercept's correction only to what is served."""

    def __init__(self, trained: dict[str, Tensor], evidence: Evidence) -> None:
        self.trained, self.evidence = trained, evidence
        self.plain = {name: weights.detach().clone() for name, weights in trained.items()}
        self.plain[INTERCEPT] -= evidence.correction

    def served(self) -> dict[str, Tensor]:
        return self.plain | {INTERCEPT: self.plain[INTERCEPT] + self.evidence.correction}

    def leads(self) -> dict[str, Tensor]:
        leads = {name: self.trained[name] - served for name, served in self.served().items()}
        return {f"{name}.lead": lead for name, lead in leads.items() if lead.any()}

    @contextmanager
    def in_place_of_trained(self) -> Iterator[None]:
        kept = {name: weights.data for name, weights in self.trained.items()}
        for name, served in self.served().items():
            self.trained[name].data = served
        yield
        for name, weights in kept.items():
            self.trained[name].data = weights

    def shift_intercepts(self, shift: float) -> None:
        for weights in (self.trained, self.plain):
            weights[INTERCEPT].data += shift

    def follow(self, rate: float) -> None:
        for name, average in self.plain.items():
            average.lerp_(self.trained[name].data, rate)
