"""clickd init leaves out what is known only after the ad is shown, and keeps honest features."""

import gzip
import re

import numpy as np
import pandas as pd
import pytest

KUAIRAND_OUTCOMES = 9  # the columns after the first


def features(clickd, log, label="click"):
    log.to_csv(clickd.folder / "log.csv", index=False)
    config = clickd.json("init", "log.csv", f"--set=data.label={label}")
    return [feature["name"] for feature in config["features"]]


def nameless_features(clickd, log, label="click"):
    """The features that init finds when the names tell nothing."""
    names = {f"c{place + 1}": name for place, name in enumerate(log)}
    nameless = log.set_axis(list(names), axis=1)
    return [names[name] for name in features(clickd, nameless, f"c{list(log).index(label) + 1}")]


class Log:
    """Impressions of 60 items to 400 users, whose clicks depend on both."""

    def __init__(self, rate, rows, seed=1):
        self.random, self.rows = np.random.default_rng(seed), rows
        self.user, self.item = self.random.integers(400, size=rows), self.draw(60)
        self.price = self.random.lognormal(3, 1, 60).round(2)[self.item]
        taste = self.random.normal(0, 0.5, 400)[self.user] + np.sin(self.item)
        self.chance = rate * np.exp(taste) / np.exp(taste).mean()
        self.click = self.flag(self.chance)

    def draw(self, count):
        return self.random.integers(count, size=self.rows)

    def flag(self, chance):
        return (self.random.random(self.rows) < chance).astype(int)

    def table(self, **columns):
        given = {"user": self.user, "item": self.item, "price": self.price}
        return pd.DataFrame({"click": self.click, **columns, **given})


def only(flags, values):
    return pd.Series(values).astype(str).where(flags == 1, "")


OUTCOMES = {
    "conversion": lambda x: x.click * x.flag(0.15),
    "conversion as words": lambda x: x.click * x.flag(0.15) == 1,
    "conversion, unknown without a click": lambda x: only(x.click, x.flag(0.1)),
    "conversion, some after a view": lambda x: x.flag(np.where(x.click, 0.2, 0.0005)),
    "revenue": lambda x: x.click * x.flag(0.2) * x.price,
    "dwell time": lambda x: x.click * x.random.exponential(30, x.rows).round(1),
    "watch time": lambda x: x.random.lognormal(7 + 3 * x.click, 0.9).astype(int),
    "click time": lambda x: only(x.click, 1700000000 + np.arange(x.rows)),
    "click id": lambda x: only(x.click, [f"k{n:x}" for n in x.draw(2**40)]).replace("", "NULL"),
    "like": lambda x: x.flag(np.where(x.click, 0.2, 0.01)),
    "no click": lambda x: 1 - x.click,
    "landing page": lambda x: only(x.click, np.array(["home", "shop", "faq"])[x.draw(3)]),
    "event": lambda x: np.array(["view", "skip", "open", "buy"])[2 * x.click + x.draw(2)],
    "exit page": lambda x: np.char.add(
        "p", np.where(x.click, x.draw(20), 20 + x.draw(30)).astype(str)
    ),
    "exit page, of many": lambda x: np.char.add(
        "p", np.where(x.click, 30 + x.draw(900), x.draw(30)).astype(str)
    ),
}


@pytest.mark.parametrize("kind", OUTCOMES)
@pytest.mark.parametrize(("rate", "rows"), [(0.2, 3000), (0.02, 10000)])
def test_an_outcome_is_found_without_its_name(clickd, kind, rate, rows):
    log = Log(rate, rows)
    table = log.table(outcome=OUTCOMES[kind](log))[["user", "outcome", "item", "price", "click"]]
    assert nameless_features(clickd, table) == ["user", "item", "price"]


def test_outcomes_are_found_at_one_click_in_a_thousand(clickd):
    log = Log(0.001, 120000)
    table = log.table(**{kind: OUTCOMES[kind](log) for kind in ("conversion", "like", "revenue")})
    table.insert(4, "is_mobile", log.flag(np.where(log.click, 0.9, 0.5)))
    assert nameless_features(clickd, table) == ["is_mobile", "user", "item", "price"]


def test_an_amount_whose_large_values_come_only_with_clicks_is_an_outcome(clickd):
    log = Log(0.02, 10000)
    table = log.table(seconds=log.random.exponential(np.where(log.click, 25, 2)))
    assert nameless_features(clickd, table) == ["user", "item", "price"]


@pytest.mark.parametrize(
    "outcome",
    [
        lambda x: x.click + x.random.poisson(0.1, x.rows),
        lambda x: x.flag(np.where(x.click, 0.92, 0.05)),
        lambda x: np.array(["view", "skip", "open"])[np.where(x.click * x.flag(0.5), 2, x.draw(2))],
    ],
    ids=["clicks of the session", "hover", "half of the clicks"],
)
def test_a_column_that_alone_finds_rare_clicks_is_an_outcome(clickd, outcome):
    log = Log(0.02, 15000)
    assert nameless_features(clickd, log.table(x=outcome(log))) == ["user", "item", "price"]


@pytest.mark.parametrize(
    ("name", "rate"), [("last_event", 0.2), ("prev_page", 0.02), ("tag", 0.02)]
)
def test_settling_the_label_outweighs_a_name(clickd, name, rate):
    log = Log(rate, 4000)
    table = log.table(**{name: OUTCOMES["event"](log)})
    assert features(clickd, table) == ["user", "item", "price"]


def doubted(clickd):
    return re.findall(r"name: (\w+).*check that it is known", clickd.run("init", "log.csv").stdout)


def test_a_feature_that_is_by_far_the_strongest_gets_a_comment(clickd):
    log = Log(0.2, 3000)
    assert features(clickd, log.table()) == ["user", "item", "price"]
    assert doubted(clickd) == []
    assert "x" in features(clickd, log.table(x=log.flag(np.where(log.click, 0.9, 0.1))))
    assert doubted(clickd) == ["x"]


def test_a_rare_strong_flag_stays_with_a_comment_if_it_is_named_as_targeting(clickd):
    log = Log(0.05, 10000)
    flags = {
        name: log.flag(np.where(log.click, 0.15, 0.01)) for name in ("brand_query", "retarget")
    }
    assert features(clickd, log.table(**flags)) == [*flags, "user", "item", "price"]
    assert doubted(clickd) == list(flags)


def report(typical_impressions, groups=900):
    """The groups that have a click, with the most clicks first."""
    random = np.random.default_rng(2)
    item, slot = np.divmod(np.arange(groups), 3)
    true_rate = random.lognormal(-4.2, 0.5, groups)[item] / (1 + slot / 4)
    shown = 1 + random.lognormal(np.log(typical_impressions), 0.6, groups).astype(int)
    clicks = random.binomial(shown, true_rate)
    honest = {"a": item, "b": slot, "c": true_rate, "d": true_rate * shown}
    table = pd.DataFrame({"clicks": clicks, "impressions": shown, **honest})
    return table[clicks > 0].sort_values("clicks", ascending=False)


def test_with_counts_a_column_that_beats_chance_is_an_outcome(clickd):
    table = report(700)
    table["sessions"] = np.random.default_rng(3).binomial(table.clicks, 0.8)
    table["ctr"] = table["last_ratio"] = (table.clicks / table.impressions).round(5)
    assert features(clickd, table, "clicks") == list("abcd")


@pytest.mark.parametrize("impressions", [10, 60, 50000])
def test_with_counts_even_the_true_rate_does_not_beat_chance(clickd, impressions):
    assert features(clickd, report(impressions, 3000), "clicks") == list("abcd")


def test_the_click_is_an_outcome_when_the_label_is_the_conversion(clickd):
    log = Log(0.05, 10000)
    table = log.table(bought=OUTCOMES["conversion"](log), dwell=OUTCOMES["dwell time"](log))
    assert nameless_features(clickd, table, "bought") == ["user", "item", "price"]


def logistic(logit):
    return 1 / (1 + np.exp(-logit))


# A column, and the chance of a click that it gives.
HONEST = {
    "cheap": lambda x: (z := x.random.normal(size=x.rows), logistic(-1 - 4 * z)),
    "cheap, few clicks": lambda x: (z := x.random.normal(size=x.rows), logistic(-6 - 2.5 * z)),
    "relevant": lambda x: (z := x.random.normal(size=x.rows), logistic(-5 + 2 * z)),
    "category": lambda x: (k := x.draw(6), np.where(k < 2, 0.93, 0.03)),
    "mobile": lambda x: (k := x.flag(0.4), np.where(k, 0.95, 0.05)),
    "mobile, few clicks": lambda x: (k := x.flag(0.5), np.where(k, 0.04, 0.002)),
    "position": lambda x: (k := x.draw(10), 0.1 / (1 + k) ** 2),
    "rare": lambda x: (k := x.flag(0.02), np.where(k, 0.08, 0.02)),
    "rare, of an item": lambda x: (k := (x.item == 7).astype(int), np.where(k, 0.6, 0.01)),
    "rare, of a user": lambda x: (k := (x.user < 8).astype(int), np.where(k, 0.4, 0.01)),
    "mostly missing": lambda x: (only(k := x.flag(0.1), x.draw(9)), np.where(k, 0.1, 0.01)),
}


@pytest.mark.parametrize("kind", HONEST)
def test_a_strong_honest_feature_stays_even_beside_outcomes(clickd, kind):
    log = Log(0.02, 10000)
    column, chance = HONEST[kind](log)
    log.click = log.flag(chance)
    outcomes = {name: OUTCOMES[name](log) for name in ("conversion", "dwell time")}
    table = log.table(**outcomes, honest=column)
    assert nameless_features(clickd, table) == ["honest", "user", "item", "price"]


def test_rows_sorted_by_label_make_no_feature_an_outcome(clickd):
    log = Log(0.2, 3000)
    table = log.table(bought=OUTCOMES["conversion"](log), os=log.draw(3)).sort_values("click")
    assert nameless_features(clickd, table) == ["os", "user", "item", "price"]


def test_a_log_that_repeats_its_rows_does_not_clear_an_outcome(clickd):
    log = Log(0.1, 3000)
    table = log.table(like=OUTCOMES["like"](log), request=np.arange(log.rows))
    assert "like" not in nameless_features(clickd, pd.concat([table, table]))


def test_a_log_that_repeats_its_clicks_makes_no_rare_value_an_outcome(clickd):
    log = Log(0.01, 6000)
    table = log.table(score=log.random.random(log.rows))
    table = table.loc[table.index.repeat(1 + 4 * log.click)]
    assert nameless_features(clickd, table) == ["score", "user", "item", "price"]


def test_names_decide_where_the_rows_are_too_few(clickd):
    log = Log(0.2, 60)
    outcomes = ["purchase", "is_like", "play_time_ms", "revenue"]
    honest = ["num_likes", "auto_play", "clicked_before", "user_click_rate", "on_sale"]
    table = log.table(**{name: log.flag(0.1) for name in outcomes + honest})
    assert features(clickd, table) == [*honest, "user", "item", "price"]


def test_a_flag_of_the_user_stays_whatever_its_name(clickd):
    log = Log(0.2, 3000)
    assert "converted" in features(clickd, log.table(converted=log.user % 2))


def test_a_feature_that_is_the_label_stays_if_it_is_named_as_one_or_is_alone(clickd):
    log = Log(0.5, 600)
    assert "is_mobile" in features(clickd, log.table(is_mobile=log.click == 1))
    assert "check that it is known before" in clickd.run("init", "log.csv").stdout
    assert features(clickd, pd.DataFrame({"click": log.click, "x": log.click == 1})) == ["x"]


def test_a_price_that_only_clicks_have_is_an_outcome(clickd):
    log = Log(0.1, 600)
    log.price *= log.click
    assert features(clickd, log.table()) == ["user", "item"]


@pytest.fixture
def kuairand(clickd, real_data):
    """Writes the first 180,000 rows and the rest, and gives the names of the columns."""
    with gzip.open(real_data / "kuairand/stream.csv.gz", "rt") as file:
        header, *rows = file
    (clickd.folder / "first.csv").write_text(header + "".join(rows[:180000]))
    (clickd.folder / "rest.csv").write_text(header + "".join(rows[180000:]))
    (clickd.folder / "nameless.csv").write_text("".join(rows[:180000]))
    return header.strip().split(",")


def test_kuairand_trains_as_well_as_with_a_config_that_knows_its_outcomes(
    clickd, real_data, kuairand
):
    text = clickd.run("init", "first.csv", "--set=data.label=is_click").stdout
    assert re.findall(r"name: (\w+)", text) == kuairand[1 + KUAIRAND_OUTCOMES :]
    (clickd.folder / "guessed.yaml").write_text(text)
    aucs = []
    for config in ("guessed.yaml", real_data / "kuairand/click.yaml"):
        clickd.run("train", "-c", config, "first.csv", "--out", f"model{len(aucs)}")
        aucs.append(clickd.json("eval", f"model{len(aucs)}", "rest.csv")["auc"])
    assert aucs[0] == pytest.approx(aucs[1], abs=0.01)


@pytest.mark.parametrize("label", ["is_click", "long_view", "is_like"])
def test_kuairands_outcomes_are_found_for_other_labels_and_without_names(clickd, kuairand, label):
    first = 1 + KUAIRAND_OUTCOMES
    config = clickd.json("init", "first.csv", f"--set=data.label={label}")
    assert [f["name"] for f in config["features"]] == kuairand[first:]
    config = clickd.json("init", "nameless.csv", f"--set=data.label=c{kuairand.index(label) + 1}")
    assert [f["name"] for f in config["features"]] == config["data"]["columns"][first:]


@pytest.mark.parametrize(
    ("name", "label", "count"),
    [
        ("avazu/stream.csv.gz", "click", 22),
        ("amazon-beauty/test.csv.gz", "label", 5),
        ("formats/taobao.csv", "clk", 16),
    ],
)
def test_real_logs_without_outcomes_keep_their_features(clickd, real_data, name, label, count):
    log = pd.read_csv(real_data / name, dtype=str, keep_default_na=False)
    assert len(nameless_features(clickd, log, label)) == count


def test_criteo_keeps_its_features_when_it_is_not_recognised(clickd, real_data):
    log = pd.read_csv(real_data / "criteo/train.tsv.gz", sep="\t", header=None, dtype=str)
    assert len(nameless_features(clickd, log, 0)) == 39
