"""The Python package knows the program's sections and keys, and keeps a model's value rules."""

import re

import pytest
from clickd.checkpoint import Checkpoint, _settings

from support.program import ROOT

OLDEST = ROOT / "tests" / "fixtures" / "checkpoint-1" / "model"
SECTIONS = {
    "model_settings": _settings._SETTINGS,
    "data_settings": _settings._DATA,
    "feature_settings": _settings._FEATURE,
    "network_settings": _settings._MODEL,
    "train_settings": _settings._TRAIN,
    "optimizer_settings": _settings._OPTIMIZER,
}


def keys_by_struct(paths):
    """What the binder's tables in these C files name, by the struct that they fill."""
    text = "".join(path.read_text() for path in paths)
    found = re.findall(r"\{FIELD\((\w+), (\w+),", text)
    found += [(s, k) for k, s in re.findall(r'\{\.key = "(\w+)",[^}]*offsetof\((\w+),', text)]
    found += [("network_settings", key) for key in re.findall(r"\{WIDTHS\((\w+),", text)]
    return {struct: {key for s, key in found if s == struct} for struct, _ in found}


def test_its_sections_and_keys_are_the_programs():
    of_models = keys_by_struct((ROOT / "model" / "settings").glob("*.c"))
    assert {struct: set(section.readers) for struct, section in SECTIONS.items()} == of_models
    of_processes = keys_by_struct([ROOT / "cli" / "common" / "invocation.c"])
    assert {"invocation": set(_settings.PROCESS_SECTIONS)} == of_processes


@pytest.mark.parametrize("data", [None, {"label": "click"}], ids=["as read", "replaced"])
def test_an_older_model_keeps_the_first_rules(clickd, tmp_path, data):
    model = Checkpoint.read(OLDEST)
    assert "value_rules" not in model.manifest["settings"]["data"]
    model.settings["data"] = data or model.settings["data"]
    model.write(tmp_path / "once")
    Checkpoint.read(tmp_path / "once").write(tmp_path / "twice")
    stored = clickd.json("inspect", "twice")["settings"]["data"]
    assert stored["value_rules"] == 1
    assert data or stored == clickd.json("inspect", OLDEST)["settings"]["data"]


def test_a_new_model_gets_the_current_rules_and_keeps_the_keys_for_values(clickd, tmp_path):
    old = Checkpoint.read(OLDEST)
    data = {"count": "shown", "encoding": "cp1252", "separator": ";", "decimal": ",", "max_ids": 9}
    keys = {"missing": ["0", "?"], "verbatim": True, "weights": "strength"}
    features = [f | keys if f["name"] == "ad" else f for f in old.settings["features"]]
    new = Checkpoint(old.settings | {"data": data, "features": features}, old.dense, old.tables)
    new.write(tmp_path / "new")
    stored = clickd.json("inspect", "new")["settings"]
    assert stored["data"].items() >= (data | {"value_rules": 2}).items()
    assert any(feature.items() >= keys.items() for feature in stored["features"])
    assert Checkpoint.read(tmp_path / "new").settings["data"] == data | {"value_rules": 2}
