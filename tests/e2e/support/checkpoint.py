"""Reads and writes checkpoints as docs/checkpoints.md describes them, sharing no code with clickd.

A tensor is named by its file and its own name: "dense/wide.bias", "table-0000/ids".
"""

import json
from dataclasses import dataclass, field, replace

import numpy as np
import safetensors.numpy
import xxhash

FORMAT = 6
BLANK_CHECKSUM = "0" * 16
STATES = {
    "sgd": [],
    "adagrad": [".sum"],
    "rmsprop": [".square_avg"],
    "adam": [".exp_avg", ".exp_avg_sq"],
    "ftrl": [".linear", ".sum"],
}
ROW_FACTS = ("/ids", "/count", "/trained_at")
NUMBER_SCALES = ("/numbers.mean", "/numbers.deviation", "/numbers.count")
STATISTICS = (".running_mean", ".running_var", ".running_groups", *NUMBER_SCALES)
LEAD = ".lead"
FIGURES_OF_PACE = """
    unfilled unit units_seen click_weight clicks_seen heaviest_0 heaviest_1 ceiling_0 ceiling_1
    weight_0 weight_1 evidence recent_evidence recent_examples recent_miss miss_variance correction
    own_click_weight speed_put_off
"""
ZERO_PACE = {"began_untrained": False} | dict.fromkeys(FIGURES_OF_PACE.split(), 0)


@dataclass
class Checkpoint:
    settings: dict
    tensors: dict
    step: int = 0
    pace: dict = field(default_factory=dict)  # a member that it lacks is written as zero

    @classmethod
    def read(cls, folder):
        manifest = read_manifest(folder)
        tensors = {
            f"{file.removesuffix('.safetensors')}/{name}": values
            for file in manifest["files"]
            for name, values in safetensors.numpy.load_file(folder / file).items()
        }
        return cls(manifest["settings"], tensors, manifest["step"], manifest.get("pace", {}))

    @classmethod
    def untrained(cls, settings, weights):
        """Adds the optimizers' state. The settings must name both optimizers in full."""
        tensors = dict(weights)
        for name, values in weights.items():
            if name.endswith("/ids"):
                for fact in ("count", "trained_at"):
                    tensors[name.removesuffix("ids") + fact] = np.zeros(len(values), np.uint32)
            elif not name.endswith((*STATISTICS, LEAD)):
                role = "optimizer" if name.startswith("dense/") else "embedding_optimizer"
                states = starting_state(settings["train"][role], values)
                tensors |= {name + state: start for state, start in states.items()}
        return cls(settings, tensors)

    def changed(self, tensors):
        return replace(self, tensors=self.tensors | tensors)

    def trained(self, name):
        """The weights that training steps. The tensor itself is their average, which scores."""
        return self.tensors[name] + self.tensors.get(name + LEAD, 0)

    def file(self, stem):
        return {
            name.removeprefix(f"{stem}/"): np.ascontiguousarray(values)
            for name, values in self.tensors.items()
            if name.startswith(f"{stem}/")
        }

    def table_stems(self):
        """By the table's name, which is its feature's unless it is shared."""
        features = {f["name"]: f for f in self.settings["features"]}
        names = dict.fromkeys(table_name(f, features) for f in features.values() if gives_ids(f))
        return {name: f"table-{number:04}" for number, name in enumerate(names)}

    def table(self, name):
        return self.file(self.table_stems()[name])

    def row_count(self):
        return sum(len(self.table(name)["ids"]) for name in self.table_stems())

    def row_hashes(self, name):
        table = self.table(name)
        states = ["", *STATES[self.settings["train"]["embedding_optimizer"]["type"]]]
        parts = [part for part in ("vector", "wide") if part in table]
        rows = np.column_stack([table[part + state] for state in states for part in parts])
        for id_, row in zip(table["ids"].tolist(), rows, strict=True):
            yield xxhash.xxh3_128_intdigest(row.tobytes(), text_hash(name) ^ id_)

    def digest(self):
        total = xxhash.xxh3_128_intdigest(self.step.to_bytes(8, "little"))
        for name, values in self.file("dense").items():
            if values.any() or not name.endswith(LEAD):
                total += xxhash.xxh3_128_intdigest(values.tobytes(), text_hash(name))
        total += sum(sum(self.row_hashes(name)) for name in self.table_stems())
        return f"{total % 2**128:032x}"

    def write(self, folder, digest=None):
        """A given digest lets a test write tensors that have none."""
        folder.mkdir(exist_ok=True)
        files = {
            f"{stem}.safetensors": write_tensors(folder / f"{stem}.safetensors", self.file(stem))
            for stem in ["dense", *self.table_stems().values()]
        }
        manifest = {
            "format": FORMAT,
            "written_by": "clickd's tests",
            "step": self.step,
            "rows": self.row_count(),
            "digest": digest or self.digest(),
            "pace": ZERO_PACE | self.pace,
            "position": None,
            "settings": self.settings,
            "files": files,
        }
        write_manifest(folder, manifest)
        return folder


def gives_ids(feature):
    return feature["type"] != "number" or feature.get("transform") in ("bucket", "auto")


def table_name(feature, features):
    if feature.get("target") and not feature.get("table"):
        return table_name(features[feature["target"]], features)
    return feature.get("table") or feature["name"]


def starting_state(optimizer, weights):
    states = {state: np.zeros_like(weights) for state in STATES[optimizer["type"]]}
    if optimizer["type"] == "adagrad":
        states[".sum"] += optimizer["initial_accumulator"]
    if optimizer["type"] == "ftrl":
        lr, beta, l1, l2 = (optimizer[key] for key in ("lr", "beta", "l1", "l2"))
        states[".linear"] -= weights * (beta + lr * l2) + np.sign(weights) * lr * l1
    return states


def text_hash(text):
    return xxhash.xxh3_64_intdigest(text.encode())


def file_entry(content):
    return {"bytes": len(content), "xxh3": xxhash.xxh3_64_hexdigest(content)}


def write_tensors(path, tensors):
    content = safetensors.numpy.save(tensors)
    path.write_bytes(content)
    return file_entry(content)


def read_manifest(folder):
    return json.loads((folder / "manifest.json").read_text())


def write_manifest(folder, manifest):
    """Writes it with a checksum that fits."""
    members = {key: value for key, value in manifest.items() if key != "manifest_xxh3"}
    text = json.dumps(members | {"manifest_xxh3": BLANK_CHECKSUM})
    before, _, after = text.rpartition(BLANK_CHECKSUM)
    (folder / "manifest.json").write_text(f"{before}{text_hash(text):016x}{after}")
