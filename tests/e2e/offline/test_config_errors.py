"""Configs and --set: what they mean, and how a mistake in them is reported."""

import pytest
from made_up import CONFIG, HEADER, clicks, train, training_error

FEATURE = "features: [{name: ad, type: id}]\n"
DEFAULT_MODEL = {
    "type": "deepfm",
    "dim": 16,
    "hidden": [192, 96],
    "activation": "relu",
    "batch_norm": False,
    "norm_group": 64,
    "dropout": 0,
    "target_product": False,
    "cross_rank": "full",
    "structure": "parallel",
}


def settings_after(clickd, *flags, config=CONFIG):
    train(clickd, clicks(1), *flags, config=config)
    return clickd.json("inspect", "model")["settings"]


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("modle: {}", '2: unknown key "modle"; the nearest known key is "model"'),
        ("train:\n  seed: 1\n  batchsize: 1", '4: unknown key "batchsize"; the nearest known key'),
        ("train:\nbatch_size: 1", '3: unknown key "batch_size" here; the section "train" has one'),
        ("train: {lr: 1}", '2: unknown key "lr" here; the section "optimizer" has one'),
        ("runtime: {thread: 1}", '2: unknown key "thread"; the nearest known key is "threads"'),
        ("model: {dim: 0}", "2: model.dim: 0 is out of range; use 1 to 1024"),
        ("model: {dim: 1.5}", '2: model.dim: "1.5" is not a whole number'),
        ("model: {type: tree}", '2: model.type: "tree" is not one of: wide_deep, deepfm'),
        ("model: {hidden: 8}", "2: model.hidden: expected a list"),
        ("model: {bottom: [1, 1, 1, 1, 1]}", "2: model.bottom: has 5 items"),
        ("model: {attention: [8]}", "2: model: only din has attention"),
        ("model: {attention_activation: relu}", "2: model: only din has attention"),
        ("model: {type: din, attention_activation: x}", '2: model: attention_activation: "x" is'),
        ("model: {cross_rank: 4}", "2: model: only dcn_v2 has"),
        ("model: {batch_norm: 2}", '2: model.batch_norm: "2" is not true or false'),
        ("train: {decay: cosine}", "2: train: a decay needs decay_steps"),
        ("train: {decay_steps: 100}", "2: train: decay_steps needs a decay"),
        ("train: {loss_scale: 1000}", "2: train: loss_scale must be a power of two"),
        ("model: deepfm", '2: model: expected settings of the form "key: value"'),
        ("train: {optimizer: {lr: nan}}", '2: train.optimizer.lr: "nan" is not a number'),
        ("train: {optimizer: {type: sgd, beta1: 0}}", "2: train.optimizer: sgd has no beta1"),
        ("feedback: {flush_after: 5}", '2: feedback.flush_after: "5" is not a duration'),
        ("feedback: {join: at_once}", "2: feedback.join: at_once was removed, so delete this key"),
        ("feedback: {join: now}", '2: feedback.join: "now" is not one of: wait'),
        ("name: a b", "2: name: use at most"),
        ("name: a\nname: b", '3: the key "name" appears twice'),
        ("name: [a", "3: not valid YAML"),
        ("---\nname: a", "3: a second YAML document"),
        ("data: {label: ad}", " ad is the label, so it cannot be a feature"),
        ("data: {weight: label}", " label is the label, so it cannot be the weight"),
    ],
)
def test_a_mistake_is_named_with_its_line(clickd, rest, message):
    config = f"{FEATURE}{rest}\n"
    assert f"config.yaml:{message}" in training_error(clickd, HEADER, config=config, status=2)


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("", "config.yaml: features is required"),
        ("features:\n- {name: ad}", "config.yaml:2: features.type is required"),
        ("features:\n- {name: ad, tpye: id}", 'config.yaml:2: unknown key "tpye"'),
        ("features:\n- {name: ad, type: id, transform: log}", "only a number has a transform"),
        ("features:\n- {name: ad, type: id, scale: 2}", "only a number with the transform `none`"),
        ("features:\n- {name: ad, type: number, scale: 0}", "scale: 0 is out of range"),
        ("features:\n- {name: ad, type: sequence, attention: a}", "only a sequence with a target"),
        ("features:\n- {name: C9..C1, type: id}", '"C9..C1" is not a range'),
        ("features: [{name: C1..C3, type: id}, {name: C2, type: id}]", "C2 appears twice"),
        (FEATURE + "model:\n\tdim: 4", "indent with spaces, not tabs"),
        ("name:\N{NO-BREAK SPACE}a\n" + FEATURE, "no-break spaces"),
    ],
)
def test_wrong_features_and_unseen_characters_are_named(clickd, config, cause):
    assert cause in training_error(clickd, HEADER, config=config, status=2)


@pytest.mark.parametrize("command", ["inspect m", "eval m d", "selftest", "status --state s"])
def test_every_command_refuses_an_unknown_key(clickd, command):
    message = clickd.error(*command.split(), "--set=model.dimm=3", status=2)
    assert '--set model.dimm=3: unknown key "dimm"; the nearest known key is "dim"' in message


def test_only_features_are_required(clickd):
    settings = settings_after(clickd, config=FEATURE)
    assert settings["data"]["label"] == "label"
    assert settings["model"] == DEFAULT_MODEL
    training = settings["train"]
    assert (training["batch_size"], training["epochs"], training["seed"]) == (64, 1, 1)
    assert training["optimizer"]["type"] == "adam"
    assert training["embedding_optimizer"]["type"] == "adagrad"


def test_a_range_names_every_feature_in_it(clickd):
    config = "features: [{name: f08..f10, type: id}]"
    train(clickd, "label,f08,f09,f10\n1,a,b,c\n", config=config)
    features = clickd.json("inspect", "model")["settings"]["features"]
    assert [feature["name"] for feature in features] == ["f08", "f09", "f10"]


@pytest.mark.parametrize("code", [0x7F, 0x85, 0x9F, 0xA0, 0x2028, 0xFFFE, 0x1F600])
def test_any_character_in_a_name_survives_a_checkpoint(clickd, code):
    data = f"label,a {chr(code)} b\n1,2\n"
    train(clickd, data, config=f'features: [{{name: "a \\U{code:08x} b", type: id}}]')
    assert clickd.json("inspect", "model")["settings"]["features"][0]["name"] == f"a {chr(code)} b"
    assert clickd.json("eval", "model", "-", input=data)["examples"] == 1


def test_set_overrides_the_config_and_the_last_one_wins(clickd):
    flags = ["model.dim=9", "model.dim=3", "model.hidden=[5, 2]", "features.3.pooling=sum"]
    settings = settings_after(clickd, *(f"--set={flag}" for flag in flags))
    assert settings["model"] == DEFAULT_MODEL | {"dim": 3, "hidden": [5, 2]}
    assert settings["features"][3]["pooling"] == "sum"
    assert settings["train"]["batch_size"] == 16


@pytest.mark.parametrize("separator", ["|", ",", "#", "-", ":", "*", "' '"])
def test_set_takes_punctuation_as_it_stands(clickd, separator):
    settings = settings_after(clickd, f"--set=features.3.separator={separator}")
    assert settings["features"][3]["separator"] == separator.strip("'")


def test_a_setting_means_the_same_in_every_spelling(clickd):
    spellings = [
        "train:\n  batch_size: 1000\n  optimizer:\n    lr: 0.002",
        "train: {batch_size: 1e3, optimizer: {lr: 2e-3}}",
        '"train": {"batch_size": "1000", "optimizer": {"lr": ".002"}}',
        "train:  # tuned\r\n  optimizer: {lr: 2.0E-3}\r\n  batch_size: 1000.0\r\nmodel:\r\n",
    ]
    flags = ["--set", "train.batch_size=1000", "--set", "train.optimizer={lr: 0.002}"]
    expected = settings_after(clickd, *flags, config=FEATURE)
    assert (expected["train"]["batch_size"], expected["train"]["optimizer"]["lr"]) == (1000, 0.002)
    for spelling in spellings:
        assert settings_after(clickd, config=FEATURE + spelling) == expected


@pytest.mark.parametrize("item", ["tags", "3"])
def test_set_reaches_one_feature_of_a_checkpoint(clickd, item):
    train(clickd, clicks(99))
    flag, data = f"--set=features.{item}.separator=^", clicks(9)
    changed = clickd.predict("model", "-", flag, input=data.replace("|", "^"))
    assert list(changed) == list(clickd.predict("model", "-", input=data))
    message = clickd.error("predict", "model", "-", "--set=features.tag.dim=2", status=2)
    assert 'the list has no item "tag"; give an item\'s number, from 0, or its name' in message


def test_a_checkpoints_settings_can_change_where_its_weights_still_fit(clickd):
    before = settings_after(clickd, "--set=data.weight=price", "--set=train.seed=5")
    flags = ["--set=train.batch_size=2", "--set=data.weight=null", "--set=train.optimizer="]
    clickd.run("train", "--from", "model", "-", "--out", "model", *flags, input=clicks(4))
    after = clickd.json("inspect", "model")
    assert after["step"] == 3
    assert after["settings"]["train"] == before["train"] | {"batch_size": 2}
    assert "weight" not in after["settings"]["data"]


@pytest.mark.parametrize(
    ("setting", "what"),
    [
        ("model.dim=5", "model.dim differs"),
        ("model.type=wide_deep", "model.type differs"),
        ("model.hidden=[8, 8]", "model.hidden differs"),
        ("train.optimizer.type=adagrad", "train.optimizer.type differs"),
        ("features.1.transform=none", "the feature price differs in its transform"),
        ("features.0.hash_size=9", "the feature user differs in its hash_size"),
        ("features.0.use=deep", "the feature user differs in its use"),
        ("model.batch_norm=true", "model.batch_norm differs"),
        ("model.activation=dice", "model.activation differs"),
    ],
)
def test_settings_that_do_not_fit_a_checkpoint_are_refused(clickd, setting, what):
    train(clickd, clicks(1))
    message = training_error(clickd, HEADER, "--from=model", f"--set={setting}", status=2)
    assert what in message


def test_every_key_of_a_full_config_is_taken_and_unsupported_values_are_named(clickd):
    (clickd.folder / "a.csv").write_text("label,x\n1,a\n")
    (clickd.folder / "a.yaml").write_text(
        "features: [{name: x, type: id}]\n"
        "train: {micro_batches: 1, precision: fp32, optimizer: {lr: 0.30000000000000004}}\n"
        "feedback: {flush_after: 1s, join_window: 10m, join: wait}\n"
    )
    words = ["train", "-c", "a.yaml", "a.csv", "--out", "model"]
    assert clickd.json(*words)["step"] == 1
    assert clickd.json("inspect", "model")["settings"]["train"]["optimizer"]["lr"] == 0.3
    assert "is not one of: fp32" in clickd.error(*words, "--set=runtime.precision=fp16", status=2)
