"""Labelled rows, taken apart into what an ad server would send: impressions, and clicks that come
later, earlier, twice or for no impression at all."""

import random
from collections import Counter
from dataclasses import dataclass, field

from support.impressions import id_bytes, impressions, json_click, json_impression

JOIN_COUNTERS = (
    *(f"impressions_{kind}" for kind in ("waiting", "labelled", "repeated", "cut_short")),
    *(f"clicks_{kind}" for kind in ("joined", "waiting", "repeated", "late", "orphaned", "early")),
)


def join_counts(status):
    """Those that are not 0."""
    return {name: status[name] for name in JOIN_COUNTERS if status[name]}


def ids_counted(status):
    subsets = ("impressions_cut_short", "clicks_early")
    return sum(status[name] for name in JOIN_COUNTERS if name not in subsets)


@dataclass
class Delivery:
    """One message. Impressions are rows' numbers, which are their ids too."""

    shown: list = field(default_factory=list)
    clicked: list = field(default_factory=list)


class ClickStream:
    """All copies of an id come within a part's length of each other, so in neighbouring parts."""

    def __init__(self, rows, parts, deliveries_in_a_part):
        self.chance, self.spread = random.Random(1), deliveries_in_a_part
        self.all_rows = rows
        self.deliveries = [Delivery() for _ in range(parts * self.spread)]
        self.counts = Counter(impressions_labelled=len(rows))
        for number, row in enumerate(rows):
            self.scatter(number, row["label"], number * len(self.deliveries) // len(rows))
        for delivery in self.deliveries:
            self.chance.shuffle(delivery.shown)
            self.chance.shuffle(delivery.clicked)
        arrivals = dict.fromkeys(number for d in self.deliveries for number in d.shown)
        self.rows = [rows[number] for number in arrivals]
        starts = range(0, len(self.deliveries), self.spread)
        self.parts = [self.deliveries[start : start + self.spread] for start in starts]

    def scatter(self, number, label, start):
        def places(second_copy):
            copies = 1 + (self.chance.random() < second_copy)
            delays = (self.chance.randrange(self.spread + 1) for _ in range(copies))
            return [min(start + delay, len(self.deliveries) - 1) for delay in delays]

        shown, clicked = places(0.1), places(0.3) if label else []
        for place in shown:
            self.deliveries[place].shown.append(number)
        for place in clicked:
            self.deliveries[place].clicked.append(number)
        self.counts["impressions_repeated"] += len(shown) - 1
        if label:
            self.counts["clicks_joined"] += 1
            self.counts["clicks_repeated"] += len(clicked) - 1
            self.counts["clicks_early"] += min(clicked) < min(shown)
        if self.chance.random() < 0.02:
            self.deliveries[start].clicked.append(f"orphan-{number}")
            self.counts["clicks_orphaned"] += 1

    def message(self, delivery):
        rows = [self.all_rows[number] for number in delivery.shown]
        message = impressions(rows, delivery.shown, click_ids=id_bytes(delivery.clicked))
        return message.SerializeToString()

    def json_events(self, delivery):
        shown = [json_impression(self.all_rows[number], number) for number in delivery.shown]
        return shown + [json_click(str(one)) for one in delivery.clicked]
