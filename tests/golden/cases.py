"""The settings of each golden case and where its training starts, by name."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import case_parts as parts
from case_parts import ODD, USUAL
from reference import Settings

# Groups of 8, 16 and 18 leave a last one of under 8 rows. The tenth batch is partial.
BATCH_SIZE, TRAIN_ROWS = 37, 9 * 37 + 11

WEIGHTED = {"weight": "weight"}
SAMPLED = {"negative_sample_rate": 0.4}
DICE = {"activation": "dice", "norm_group": 16}
PRELU = {"activation": "prelu"}
DICE_ATTENTION = {"activation": "relu", "attention_activation": "dice", "norm_group": 16}
NORMED = {"batch_norm": True, "norm_group": 8}
DROPOUT = {"dropout": 0.3}
PRODUCT = {"target_product": True}
RELU = {"activation": "relu"}
STACKED = {"structure": "stacked"}
NO_HIDDEN: Settings = {"hidden": []}
WARMUP = {"warmup_steps": 3}
LINEAR = {"decay": "linear", "decay_steps": 6, "decay_to": 0.2}
COSINE = {"decay": "cosine", "decay_steps": 8, "decay_to": 0.1}
EXPONENTIAL = {"decay": "exponential", "decay_steps": 5, "decay_to": 0.3}
IN_PARTS = {"micro_batches": 3}
IN_A_BUDGET = {"micro_batches": "auto", "memory_budget": "1KiB"}
BF16 = {"precision": "bf16"}
FP16 = {"precision": "fp16", "loss_scale": 65536}
AVERAGED = {"average": True}

# The optimizers are of the default types, with rates near the default ones.
DEFAULTS = AVERAGED | {
    "optimizer": parts.optimizer("adam", 0.0015, 0, 1e-8, 0.9, 0.999),
    "embedding_optimizer": parts.optimizer("adagrad", 0.014, 0, 1e-10, 0.05 / BATCH_SIZE**2),
}

# A manifest's `step`, and those members of its `pace` that are not zero.
WITHOUT_PACE: Settings = {"step": 0, "pace": {}}
NEW = {"step": 0, "pace": {"began_untrained": True}}
# Clicks have been rare, so the dense rate starts low, and the batches to come are a surprise.
SEASONED = {
    "step": 5,
    "pace": {
        "began_untrained": True,
        "unfilled": 3 << 19,
        "weight_0": 4000,
        "weight_1": 16,
        "evidence": 9000,
        "recent_evidence": 20,
        "recent_examples": 5000,
        "recent_miss": 1,
        "miss_variance": 10,
        "correction": 0.125,
    },
}

SHAPES: dict[str, Settings] = {
    "din": {"attention": [4], "activation": "dice", "target_product": False},
    "dlrm": {"bottom": [4]},
    "dcn_v2": {"cross_layers": 2},
}


@dataclass
class Case:
    features: list[Settings]
    model: Settings = field(default_factory=dict)
    train: Settings = field(default_factory=dict)
    data: Settings = field(default_factory=lambda: WEIGHTED)
    start: Settings = field(default_factory=lambda: WITHOUT_PACE)

    def settings(self, architecture: str, dense: Settings, rows: Settings) -> Settings:
        model = {"type": architecture, "dim": 3, "hidden": [5]} | SHAPES.get(architecture, {})
        train = {"batch_size": BATCH_SIZE, "seed": 7, "average": False, "optimizer": dense}
        return {
            "data": {"label": "label"} | self.data,
            "features": self.features,
            "model": model | self.model,
            "train": train | {"embedding_optimizer": rows} | self.train,
        }


# For each architecture, a case for each optimizer of the dense weights, in the order of USUAL.
GRID = {
    "wide_deep": [
        Case(parts.PLAIN, {"dim": 6, "hidden": [70, 19]}),
        Case(parts.USES, PRELU | DROPOUT | {"hidden": [6, 4]}, WARMUP | LINEAR),
        Case(parts.CROSSES, NORMED, IN_PARTS, SAMPLED),
        Case(parts.REQUEST, DICE, {"clip_norm": 0.3}),
        Case(parts.BUCKETS, {}, COSINE, WEIGHTED | SAMPLED),
    ],
    "deepfm": [
        Case(parts.SHARED, NORMED | PRELU | DROPOUT, EXPONENTIAL),
        Case(parts.REQUEST, {}, IN_A_BUDGET),
        Case(parts.BUCKETS, DROPOUT, {"clip_norm": 0.4} | IN_PARTS),
        Case(parts.PLAIN, {"hidden": [5, 7, 3]}),
        Case(parts.USES, DICE, WARMUP, {}),
    ],
    "din": [
        Case(parts.TWO_HISTORIES, {"attention": [17, 5], "norm_group": 8}, IN_PARTS),
        Case(parts.TWO_HISTORIES, PRELU | PRODUCT),
        Case(parts.USERS_HISTORY, RELU | DROPOUT, WARMUP | COSINE),
        Case(parts.HISTORY, {"norm_group": 18}, {"clip_norm": 0.25}),
        Case(parts.USERS_HISTORY, NORMED | DROPOUT, IN_A_BUDGET, SAMPLED),
    ],
    "dlrm": [
        Case(parts.PLAIN, {"dim": 17, "bottom": [6, 4]}, {"clip_norm": 0.2}),
        Case(parts.NO_NUMBERS, NORMED | {"norm_group": 16}, WARMUP | EXPONENTIAL),
        Case(parts.USES, PRELU | {"bottom": []}),
        Case(parts.HISTORY, DROPOUT, IN_PARTS | LINEAR, SAMPLED),
        Case(parts.REQUEST, DICE),
    ],
    "dcn_v2": [
        Case(parts.PLAIN, {"dim": 6, "cross_layers": 3}, WARMUP),
        Case(parts.REQUEST, {"dim": 2, "cross_rank": 3}, IN_PARTS),
        Case(parts.SHARED, STACKED | PRELU | {"dim": 2}, COSINE),
        Case(parts.USES, STACKED | NORMED | DICE | DROPOUT | {"cross_rank": 2}),
        Case(parts.TWO_HISTORIES, {"dim": 2, "cross_layers": 1}, {"clip_norm": 0.3} | LINEAR),
    ],
}

# Named ARCHITECTURE-WHAT, each with one optimizer for dense weights and rows.
OTHERS = {
    "wide_deep-no_hidden": (Case([*parts.CROSSES, *parts.HISTORY], NO_HIDDEN), ODD["ftrl"]),
    "deepfm-no_hidden": (Case(parts.SHARED, NO_HIDDEN), USUAL["adagrad"]),
    "din-no_hidden": (Case(parts.HISTORY, NO_HIDDEN | {"attention": []}), USUAL["sgd"]),
    "din-joint_histories": (
        Case(parts.JOINT_HISTORIES, DICE_ATTENTION | PRODUCT, IN_PARTS),
        USUAL["sgd"],
    ),
    "dlrm-no_hidden": (Case(parts.BUCKETS, NO_HIDDEN), USUAL["sgd"]),
    "dcn_v2-no_hidden": (Case(parts.NO_NUMBERS, NO_HIDDEN), USUAL["sgd"]),
    "dcn_v2-stacked_no_hidden": (Case(parts.HISTORY, NO_HIDDEN | STACKED), USUAL["sgd"]),
    "wide_deep-widths_4_and_16": (Case(parts.WIDTHS_4_AND_16), USUAL["adam"]),
    "wide_deep-fp16": (Case(parts.REQUEST, DROPOUT | {"hidden": [9, 5]}, FP16), USUAL["sgd"]),
    "deepfm-bf16": (Case(parts.PLAIN, NORMED | {"norm_group": 18}, BF16 | IN_PARTS), USUAL["sgd"]),
    "din-bf16": (Case(parts.HISTORY, DICE, BF16), USUAL["sgd"]),
    "din-fp16": (Case(parts.HISTORY, PRELU, FP16 | {"clip_norm": 0.25}), USUAL["sgd"]),
    "dlrm-fp16": (Case(parts.PLAIN, {}, FP16 | IN_PARTS), USUAL["sgd"]),
    "dcn_v2-bf16": (Case(parts.PLAIN, {"cross_rank": 3}, BF16), ODD["adam"]),
}

# With averaging. Those of the grid have none, so that they step as PyTorch's optimizers do.
OTHERS |= {
    "wide_deep-defaults": (Case(parts.AUTO_USES, {}, DEFAULTS, start=NEW), {}),
    "deepfm-defaults": (Case(parts.AUTO_NUMBERS, {}, DEFAULTS, {}, NEW), {}),
    "din-defaults": (Case(parts.AUTO_HISTORY, RELU | PRODUCT, DEFAULTS, {}, NEW), {}),
    "dlrm-defaults": (Case(parts.AUTO_NUMBERS, {}, DEFAULTS, SAMPLED, NEW), {}),
    "dcn_v2-defaults": (Case(parts.AUTO_NUMBERS, {"dim": 2}, DEFAULTS, start=NEW), {}),
    "wide_deep-averaged_linear": (Case(parts.AUTO_NUMBERS, NO_HIDDEN, AVERAGED), ODD["ftrl"]),
    "deepfm-averaged_normed": (
        Case(parts.AUTO_NUMBERS, NORMED | DROPOUT, AVERAGED | IN_PARTS, start=NEW),
        USUAL["sgd"],
    ),
    "din-averaged_seasoned": (
        Case(parts.USERS_HISTORY, DICE | PRODUCT, AVERAGED | WARMUP | COSINE, start=SEASONED),
        ODD["adam"],
    ),
    "dlrm-averaged_bf16": (Case(parts.AUTO_NUMBERS, {}, AVERAGED | BF16), ODD["adam"]),
    "dcn_v2-averaged_normed": (Case(parts.NO_NUMBERS, NORMED | STACKED, AVERAGED), ODD["rmsprop"]),
}


def grid() -> Iterator[tuple[str, tuple[Settings, Settings]]]:
    """Named ARCHITECTURE-DENSE-ROWS. The rows' optimizers form a Latin square, so each of them
    meets every architecture and every dense optimizer."""
    types = list(USUAL)
    for shift, (architecture, cases) in enumerate(GRID.items()):
        for place, (dense, case) in enumerate(zip(types, cases, strict=True)):
            rows = types[(place + shift) % len(types)]
            for_dense, for_rows = (ODD if n % 2 else USUAL for n in (place + shift, shift + 1))
            settings = case.settings(architecture, for_dense[dense], for_rows[rows])
            yield f"{architecture}-{dense}-{rows}", (settings, case.start)


CASES = dict(grid()) | {
    name: (case.settings(name.split("-")[0], optimizer, optimizer), case.start)
    for name, (case, optimizer) in OTHERS.items()
}
