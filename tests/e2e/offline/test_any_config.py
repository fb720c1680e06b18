"""Configs drawn at random: whatever is accepted trains, in any number of parts, on any device."""

import json
import random

import pytest
from made_up import train

from support.program import CUDA_PLUGIN, Clickd

OPTIMIZERS = ["sgd", "adagrad", "rmsprop", "adam", "ftrl"]


def draw_features(draw, architecture):
    one_width = architecture in ("deepfm", "dlrm")

    def feature(name, kind, **choices):
        choices["use"] = ["auto", "auto", "wide", "both"]
        return {"name": name, "type": kind} | {k: draw.choice(v) for k, v in choices.items()}

    own_width = {} if one_width else {"dim": [1, 3, 17]}
    optional = [
        feature("x", "number", transform=["none", "log", "bucket", "auto"]),
        feature("y", "number", context=[False, True]),
        feature("user", "id", hash_size=[3, 1000], context=[False, True], **own_width),
        feature("shop", "id", table=["ad", "shop"]),
        feature("tags", "ids", pooling=["sum", "mean"], **own_width),
        feature("bought", "sequence", target=["ad"], table=["ad", "bought"], max_length=[1, 9]),
        feature("ad_x_seen", "cross", of=[["ad", "seen"]], pooling=["sum", "mean"]),
    ]
    features = draw.sample(optional, draw.randrange(len(optional) + 1))
    features += [{"name": "ad", "type": "id"}, {"name": "seen", "type": "sequence", "target": "ad"}]
    draw.shuffle(features)
    return features


def draw_config(draw):
    own_keys = {
        "wide_deep": {},
        "deepfm": {},
        "din": {"attention": [[], [1], [5, 3]], "target_product": [False, True]},
        "dlrm": {"bottom": [[], [1], [5, 3]]},
        "dcn_v2": {"cross_rank": ["full", 1, 2], "structure": ["parallel", "stacked"]},
    }
    architecture = draw.choice(list(own_keys))
    hidden = draw.choice([[], [1], [19, 4]])
    model = own_keys[architecture] | {"type": [architecture], "dim": [1, 4], "hidden": [hidden]}
    if hidden:
        model |= {
            "activation": ["relu", "prelu", "dice"],
            "batch_norm": [False, True],
            "norm_group": [8, 13],
            "dropout": [0, 0.2],
        }
    training = {
        "batch_size": [8 if hidden else 7, 45],
        "average": [False, True],
        "precision": ["fp32", "bf16", "fp16"],
        "loss_scale": [256],
        "clip_norm": [0, 0.05],
        "optimizer": [{"type": name, "l2": 0.01} for name in OPTIMIZERS],
        "embedding_optimizer": [{"type": name} for name in OPTIMIZERS],
    }
    return {
        "features": draw_features(draw, architecture),
        "model": {key: draw.choice(values) for key, values in model.items()},
        "train": {key: draw.choice(values) for key, values in training.items()},
    }


def draw_rows(draw):
    def ids(most):
        return "|".join(str(draw.randrange(9)) for _ in range(draw.randrange(most + 1)))

    def row():
        numbers = [draw.randrange(2), draw.randrange(-3, 4), round(draw.random(), 2)]
        return ",".join(map(str, [*numbers, ids(1), ids(1), ids(1), ids(3), ids(4), ids(4)]))

    return "\n".join(["label,x,y,user,shop,ad,tags,bought,seen", *(row() for _ in range(100))])


@pytest.mark.parametrize("seed", range(24))
def test_a_random_config_gives_the_same_bits_in_parts_and_the_same_scores_on_cuda(clickd, seed):
    draw = random.Random(seed)
    config, data = json.dumps(draw_config(draw)), draw_rows(draw)
    whole = train(clickd, data, config=config)
    assert whole["steps_skipped"] == 0
    assert train(clickd, data, "--set=train.micro_batches=4", config=config, out="parts") == whole
    if CUDA_PLUGIN.exists():
        on_cuda = Clickd(clickd.folder, "cuda").predict("model", "-", input=data)
        assert on_cuda == pytest.approx(clickd.predict("model", "-", input=data), abs=1e-5)
