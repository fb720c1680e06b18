"""What each example counts, given the weights of the examples before it."""

from dataclasses import dataclass

USUAL_OF = 64
MOST_OVER_HEAVIEST = 4
HEAVIEST_FADES_BY, CEILING_RISES_BY = 1 - 1 / 4096, 1 + 1 / 64


@dataclass
class Usual:
    """A running geometric mean."""

    value: float = 1
    seen: int = 0

    def add(self, value: float) -> None:
        self.seen += 1
        share = 1 / min(self.seen, USUAL_OF)
        self.value = self.value ** (1 - share) * value**share


@dataclass
class Limit:
    """Cuts down the weights of one label that are far above its recent ones."""

    heaviest: float = 0
    ceiling: float = MOST_OVER_HEAVIEST

    def rise(self) -> None:
        highest = MOST_OVER_HEAVIEST * max(self.heaviest, 1)
        self.ceiling = min(self.ceiling * CEILING_RISES_BY, highest)

    def cut(self, ratio: float) -> float:
        ratio = min(ratio, self.ceiling)
        self.heaviest = max(self.heaviest * HEAVIEST_FADES_BY, ratio)
        return ratio


class Weighing:
    """For positive weights, of which the first is a non-click's."""

    def __init__(self) -> None:
        self.non_click, self.click = Usual(), Usual()  # the second in units of the first
        self.own_click = Usual()
        self.limits = [Limit(), Limit()]

    def count(self, is_click: bool, weight: float) -> float:
        assert self.non_click.seen or not is_click
        for limit in self.limits:
            limit.rise()
        unit = self.non_click.value if self.non_click.seen else weight
        ratio = self.limits[is_click].cut(weight / unit)
        lighter = self.lighter_usual_weight() if self.click.seen else None
        if is_click:
            self.click.add(ratio)
            self.own_click.add(ratio * unit)
        else:
            self.non_click.add(weight)
        return ratio / (lighter or self.lighter_usual_weight())

    def lighter_usual_weight(self) -> float:
        return min(max(self.click.value, self.own_click.value / self.non_click.value), 1)

    def unit_of_evidence(self) -> float:
        return max(self.click.value, 1)
