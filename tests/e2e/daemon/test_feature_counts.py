"""The counts by feature of what scoring requests held, against counting in Python."""

import itertools
import math
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from support import wire
from support.metrics import parsed_metrics
from support.traffic import buckets_of, make_rows, train

CONFIG = """\
features:
  - {name: price, type: number}
  - {name: item, type: id}
  - {name: tags, type: ids}
  - {name: user, type: id, context: true}
  - {name: hour, type: number, context: true}
  - {name: bid, type: number, transform: log}
model: {dim: 4, hidden: [8]}
"""
BUCKETED, IDS = ("price", "hour"), ("item", "tags", "user")
LEARNED = [row | {"hour": 1, "bid": 2} for row in make_rows(12, seed=5)]


def values_of(row, name):
    value = row.get(name)
    return [] if value is None else value if isinstance(value, list) else [value]


def ids_of(row, name):
    return values_of(row, name) if name in IDS else buckets_of(row.get(name))


def expected_counts(rows):
    counts = Counter()
    for name, row in itertools.product(("bid", *BUCKETED, *IDS), rows):
        counts["values", name] += 1
        counts["missing", name] += not values_of(row, name)
    for name in BUCKETED + IDS:
        known = {one for row in LEARNED for one in ids_of(row, name)}
        ids = [one for row in rows for one in ids_of(row, name)]
        counts["ids", name] = len(ids)
        counts["unknown_ids", name] = sum(one not in known for one in ids)
    return {(f"clickd_feature_{kind}_total", name): n for (kind, name), n in counts.items()}


def feature_counts(daemon):
    metrics = parsed_metrics(daemon)
    return {key: n for key, n in metrics.items() if key[0].startswith("clickd_feature_")}


def test_each_feature_s_missing_values_and_unknown_ids_are_counted(serve, clickd_on_each_device):
    clickd = clickd_on_each_device
    (clickd.folder / "config.yaml").write_text(CONFIG)
    train(clickd, LEARNED, "-c", "config.yaml")
    daemon = serve(clickd, "--from", "trained", "--set=runtime.threads=2")
    ads = [{name: row[name] for name in ("price", "item", "tags")} for row in make_rows(30)]
    one_id_each = [ad | {"tags": [f"t{number}"]} for number, ad in enumerate(ads)]
    requests = [
        ({"user": LEARNED[0]["user"], "hour": 0}, ads),
        ({"user": "new", "hour": None}, one_id_each),
        ({"user": None}, ads[:1]),
        ({"tags": ["t1", "new", "new"], "price": None}, [{"item": 1}, {"item": None}]),
        ({}, LEARNED),
    ]

    def send(request):
        context, rows = request
        daemon.call("Predict", wire.request(rows, context=wire.columns([context])))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(send, requests * 4))
    floats = wire.Column(name="price", numbers=[0, math.nan, 2])
    daemon.call("Predict", wire.PredictRequest(rows=3, candidates=[floats]))
    daemon.call("Predict", wire.PredictRequest())
    wire.refusal(daemon.predict, [{"price": None}, {"price": "x"}])
    daemon.send(LEARNED)

    scored = [context | row for context, rows in requests * 4 for row in rows]
    expected = expected_counts([*scored, {"price": 0}, {}, {"price": 2}])
    assert feature_counts(daemon) == expected
    daemon.command("load", "trained")
    assert feature_counts(daemon) == dict.fromkeys(expected, 0)
