"""Importing the real DeepCTR-Torch's models, on made-up rows."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
from clickd.torch import from_deepctr
from deepctr_torch.inputs import DenseFeat, SparseFeat, VarLenSparseFeat
from deepctr_torch.models import DCN, DIN, WDL, DeepFM
from offline.golden_cases import assert_close
from sklearn.preprocessing import LabelEncoder, MinMaxScaler, StandardScaler

ROWS = 60
ITEMS, GENRES = [None, "hat", 7, "2.5", -2, 2**64 - 1], {"jazz": 1, "folk": 2, "soul": 2, "punk": 0}
SITES = LabelEncoder().fit(["news", "shop", "?"])
VOCABULARIES = {"item": ITEMS, "genre": GENRES, "site": SITES, "tags": ["<pad>", "a", "b", "c"]}

USER, SITE, ITEM = SparseFeat("user", 9), SparseFeat("site", 3), SparseFeat("item", 6)
GENRE = SparseFeat("genre", 3, 2, group_name="other")
TAGS = VarLenSparseFeat(SparseFeat("tags", 4), 3)
PRICE, PLACE = DenseFeat("price"), DenseFeat("place", 2)
PAST_ITEMS = VarLenSparseFeat(SparseFeat("hist_item", 6, embedding_name="item"), 4, length_name="n")
PAST_GENRES = VarLenSparseFeat(
    SparseFeat("hist_genre", 3, 2, embedding_name="genre"), 4, "mean", "n"
)
MIXED = [PRICE, TAGS, USER, PLACE, SITE, ITEM, PAST_ITEMS._replace(combiner="sum")]
HISTORIES = [ITEM, GENRE, PRICE, SITE, PAST_ITEMS, TAGS, PAST_GENRES, PLACE]
SMALL = {"dnn_hidden_units": (6, 5)}


def padded(lists, width):
    return np.array([row + [0] * (width - len(row)) for row in lists])


@pytest.fixture(scope="module")
def given():
    """The importer's arguments, with the rows both raw and encoded."""
    draw = np.random.default_rng(1)
    lengths = draw.integers(0, 5, ROWS)

    def lists(values, counts):
        return [[values[i] for i in draw.integers(len(values), size=n)] for n in counts]

    raw = {
        "user": draw.integers(9, size=ROWS).tolist(),
        "site": draw.choice(["news", "shop", None], ROWS).tolist(),
        "item": lists(ITEMS[1:], [ROWS])[0],
        "genre": lists([*GENRES], [ROWS])[0],
        "tags": lists("abc", draw.integers(0, 4, ROWS)),
        "hist_item": lists(ITEMS[1:], lengths),
        "hist_genre": lists([*GENRES], lengths),
        "price": [None, *draw.integers(100, 10**6, ROWS - 1).tolist()],
        "place_0": draw.normal(3, 1, ROWS).tolist(),
        "place_1": draw.normal(size=ROWS).tolist(),
    }
    dense = pd.DataFrame(raw)[["place_0", "price", "place_1"]].fillna(0)
    scaler = StandardScaler().fit(dense)
    scaled = scaler.transform(dense)
    inputs = {
        "user": np.array(raw["user"]),
        "site": SITES.transform([site or "?" for site in raw["site"]]),
        "item": np.array([ITEMS.index(item) for item in raw["item"]]),
        "genre": np.array([GENRES[genre] for genre in raw["genre"]]),
        "tags": padded([[" abc".index(tag) for tag in row] for row in raw["tags"]], 3),
        "hist_item": padded([[ITEMS.index(item) for item in row] for row in raw["hist_item"]], 4),
        "hist_genre": padded([[GENRES[genre] for genre in row] for row in raw["hist_genre"]], 4),
        "n": lengths,
        "price": scaled[:, 1],
        "place": scaled[:, ::2],
    }
    return {"sample": raw, "inputs": inputs, "scaler": scaler, "missing": "?"}


def shaken(model):
    """With every weight and statistic large enough to show. Some of Dice's weights turn negative,
    and some of its variances lie far below clickd's epsilon."""
    for name, values in model.state_dict().items():
        if name.endswith("running_var"):
            values.uniform_(0.3, 2)[0] = 1e-7 if "activation" in name else 1
        elif values.is_floating_point():
            values.normal_(0, 0.4)
    return model


def imported(model, given, **changes):
    vocabularies = {name: v for name, v in VOCABULARIES.items() if name in model.feature_index}
    return from_deepctr(model, **given | {"vocabularies": vocabularies} | changes)


def context(**types):
    return {"features": [{"name": n, "type": t, "context": True} for n, t in types.items()]}


def numbers(**keys):
    return {"features": [{"name": "price", "type": "number", **keys}]}


MODELS = {
    "wdl": lambda: WDL(MIXED[:5], [GENRE, *MIXED[2:]], **SMALL, dnn_dropout=0.2),
    "wdl without layers": lambda: WDL(MIXED, MIXED, dnn_hidden_units=()),
    "wdl without a linear part": lambda: WDL([], MIXED, **SMALL, dnn_activation="prelu"),
    "deepfm": lambda: DeepFM(MIXED, MIXED, **SMALL, dnn_use_bn=True),
    "deepfm with unlike parts": lambda: DeepFM([GENRE, PRICE, USER], MIXED[1:], **SMALL),
    "deepfm without layers": lambda: DeepFM([PRICE, SITE], MIXED, dnn_hidden_units=()),
    "deepfm without pairs": lambda: DeepFM(MIXED, [GENRE, *MIXED], use_fm=False, **SMALL),
    "din": lambda: DIN(HISTORIES, ["genre", "item"], **SMALL, att_hidden_size=(5, 4)),
    "din with one history": lambda: DIN(
        HISTORIES[:6], ["item"], True, att_activation="relu", **SMALL
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_the_program_gives_deepctrs_scores(clickd, tmp_path, given, name):
    model = shaken(MODELS[name]())
    moved = context(site="id", hist_genre="sequence") if name == "din" else context(site="id")
    imported(model, given, config=moved).to_checkpoint().write(tmp_path / "model")
    assert model.training
    rows = pd.DataFrame(given["sample"], dtype=object)
    rows.to_json(tmp_path / "rows.jsonl", orient="records", lines=True)
    expected = model.predict(dict(given["inputs"])).ravel()
    assert expected.std() > 0.003
    assert_close(clickd.predict("model", "rows.jsonl"), expected, 1e-5)


class Tempered(WDL):
    def forward(self, x):
        return super().forward(x) * 0.999


SELLER = SparseFeat("user", 3, embedding_name="site")
COUNTED_TAGS = TAGS._replace(length_name="tag_count")
UNFIT_MODELS = {
    "it is a DCN": lambda: DCN(MIXED, MIXED),
    "its task is regression": lambda: WDL(MIXED, MIXED, task="regression"),
    "its dnn_activation is Sigmoid": lambda: WDL(MIXED, MIXED, dnn_activation="sigmoid"),
    "its att_activation is Sigmoid": lambda: DIN(HISTORIES[:6], ["item"], att_activation="sigmoid"),
    "has no softmax": lambda: DIN(HISTORIES[:6], ["item"], att_weight_normalization=True),
    "do not pair up": lambda: DIN([GENRE, ITEM, PAST_ITEMS, PAST_GENRES], ["item", "genre"]),
    "not the length of its histories": lambda: DIN([COUNTED_TAGS, ITEM, PAST_ITEMS], ["item"]),
    "tags has the combiner max": lambda: WDL([TAGS._replace(combiner="max")], MIXED[2:]),
    "describe the feature tags differently": lambda: WDL([TAGS._replace(combiner="sum")], MIXED),
    "through different features": lambda: DeepFM([SITE], [PRICE, SITE, SELLER]),
    "further apart than 1e-05": lambda: Tempered(MIXED, MIXED),
}


@pytest.mark.parametrize("reason", UNFIT_MODELS)
def test_a_model_that_clickd_cannot_reproduce_is_refused(given, reason):
    with pytest.raises(ValueError, match=reason):
        imported(UNFIT_MODELS[reason](), given)


def vocabularies(**changes):
    kept = {name: VOCABULARIES[name] for name in ("item", "site", "tags")}
    return {"vocabularies": {name: v for name, v in (kept | changes).items() if v is not None}}


CLIPPING = MinMaxScaler(clip=True).fit([[0, 0, 0], [1, 1, 1]])
MISTAKES = {
    "site leads to the indices": vocabularies(site=["?", "shop", "news"]),
    "tags has a value without a row": vocabularies(tags=None),
    "are one id to clickd": vocabularies(item=[*ITEMS[:5], "7.0"]),
    "has the index 6, and the model 6 rows": vocabularies(item=[*ITEMS, "cap"]),
    "must lead from each value to its index": vocabularies(site=dict(enumerate("abc"))),
    "must share one vocabulary": vocabularies(hist_item=ITEMS[::-1]),
    "a vocabulary for sight": vocabularies(sight=SITES),
    "site is missing": {"missing": None},
    "item has a row for the missing value 'hat'": {"missing": "hat"},
    "Give its `scaler`": {"scaler": None},
    "does more to price than multiply": {"scaler": CLIPPING},
    "the dim 8, where the model needs 4": {"config": {"model": {"dim": 8}}},
    "the transform 'auto', where the model needs 'none'": {"config": numbers(transform="auto")},
    "target_product True, where": {"config": {"model": {"target_product": True}}},
    "the feature shop, which the model does not read": {"config": context(shop="id")},
    "`sample`: there is no column": {"sample": {"user": [1]}},
    "`inputs` lacks the column": {"inputs": {}},
}


@pytest.mark.parametrize("reason", MISTAKES)
def test_a_wrong_description_is_refused_even_where_scores_would_hide_it(given, reason):
    with pytest.raises(ValueError, match=reason):
        imported(WDL(MIXED, MIXED, **SMALL), given, **MISTAKES[reason])


def test_weights_that_are_not_finite_are_refused(given):
    model = WDL(MIXED, MIXED, **SMALL)
    torch.nn.init.constant_(model.dnn_linear.weight, np.nan)
    with pytest.raises(ValueError, match=r"deep\.out\.weight holds the value nan"):
        imported(model, given)


@pytest.mark.parametrize(("keys", "as_input"), [({"transform": "log"}, np.log1p), ({}, np.copy)])
def test_a_config_gives_the_transform_that_the_inputs_had_or_none(keys, as_input):
    model = shaken(WDL([PRICE], [PRICE], **SMALL))
    prices = np.array([0.0, 0.5, 3, 1e6])
    inputs = {"price": as_input(prices)}
    ours = from_deepctr(model, sample={"price": prices}, inputs=inputs, config=numbers(**keys))
    assert_close(ours.predict({"price": prices}), model.predict(inputs).ravel(), 1e-6)


SPELLINGS = {
    "booleans as pandas writes them": (["False", "True", "2.50"], [False, True, 2.5], 2),
    "words for missing that are values": (["NA", "None", "DE"], ["NA", "None", "DE"], 2),
    "spellings that are different values": (["1.1", "1.10", "t", 1], ["1.1", "1.10", "t", 1], 2),
    "text that is no float": (["a", "1e+20"], ["a", "1e+20"], 2),
    "text that a list would split": (["a", "a|b", "[UNK]"], ["a", "a|b", "[UNK]"], 1),
}


@pytest.mark.parametrize("case", SPELLINGS)
def test_a_vocabularys_values_stay_distinct_and_are_found(clickd, tmp_path, case):
    values, sent, rules = SPELLINGS[case]
    item = SparseFeat("item", len(values))
    past = VarLenSparseFeat(item._replace(name="past"), 1, length_name="n")
    model, indices = shaken(WDL([item, past], [item, past], **SMALL)), np.arange(len(values))
    rows = [{"item": one, "past": [other]} for one, other in zip(sent, sent[::-1], strict=True)]
    inputs = {"item": indices, "past": indices[::-1].copy(), "n": np.ones_like(indices)}
    ours = from_deepctr(model, sample=rows, inputs=inputs, vocabularies={"item": values})
    ours.to_checkpoint().write(tmp_path / "model")
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert_close(clickd.predict("model", "rows.jsonl"), model.predict(inputs).ravel(), 1e-5)
    assert ours.settings["data"]["value_rules"] == rules


def test_the_placeholder_for_missing_never_gets_a_row_of_its_own(given):
    ours = imported(WDL(MIXED, MIXED, **SMALL), given)
    for site, new_rows in (("?", 0), ("NULL", 0), ("blog", 1)):
        before = len(ours.table("site").ids)
        ours.grow(ours.encode(given["sample"] | {"site": [site] * ROWS}))
        assert len(ours.table("site").ids) - before == new_rows
