"""Reads and writes checkpoints as docs/checkpoints.md describes them, sharing no code with clickd.

A tensor is named by its file and its own name: "dense/wide.bias", "table-0000/ids".
"""

import json
from dataclasses import dataclass, replace

import numpy as np
import safetensors.numpy
import xxhash

BLANK_CHECKSUM = "0" * 16
STATES = {"adam": [".exp_avg", ".exp_avg_sq"], "adagrad": [".sum"]}
ROW_FACTS = ("/ids", "/count", "/trained_at")


@dataclass
class Checkpoint:
    settings: dict
    tensors: dict
    step: int = 0

    @classmethod
    def read(cls, folder):
        manifest = read_manifest(folder)
        tensors = {
            f"{file.removesuffix('.safetensors')}/{name}": values
            for file in manifest["files"]
            for name, values in safetensors.numpy.load_file(folder / file).items()
        }
        return cls(manifest["settings"], tensors, manifest["step"])

    @classmethod
    def untrained(cls, settings, weights):
        """From weights and ids alone. The settings must name both optimizers in full."""
        tensors = dict(weights)
        for name, values in weights.items():
            if name.endswith("/ids"):
                for fact in ("count", "trained_at"):
                    tensors[name.removesuffix("ids") + fact] = np.zeros(len(values), np.uint32)
                continue
            role = "optimizer" if name.startswith("dense/") else "embedding_optimizer"
            optimizer = settings["train"][role]
            start = optimizer["initial_accumulator"] if optimizer["type"] == "adagrad" else 0
            for state in STATES[optimizer["type"]]:
                tensors[name + state] = np.full_like(values, start)
        return cls(settings, tensors)

    def changed(self, tensors):
        return replace(self, tensors=self.tensors | tensors)

    def file(self, stem):
        return {
            name.removeprefix(f"{stem}/"): np.ascontiguousarray(values)
            for name, values in self.tensors.items()
            if name.startswith(f"{stem}/")
        }

    def table_stems(self):
        features = [f["name"] for f in self.settings["features"] if f["type"] != "number"]
        return {feature: f"table-{number:04}" for number, feature in enumerate(features)}

    def table(self, feature):
        return self.file(self.table_stems()[feature])

    def row_count(self):
        return sum(len(self.table(feature)["ids"]) for feature in self.table_stems())

    def row_hashes(self, feature):
        table = self.table(feature)
        parts = ["", *STATES[self.settings["train"]["embedding_optimizer"]["type"]]]
        rows = np.column_stack([table[name + p] for p in parts for name in ("vector", "wide")])
        for id_, row in zip(table["ids"].tolist(), rows, strict=True):
            yield xxhash.xxh3_128_intdigest(row.tobytes(), text_hash(feature) ^ id_)

    def digest(self):
        total = xxhash.xxh3_128_intdigest(self.step.to_bytes(8, "little"))
        for name, values in self.file("dense").items():
            total += xxhash.xxh3_128_intdigest(values.tobytes(), text_hash(name))
        total += sum(sum(self.row_hashes(feature)) for feature in self.table_stems())
        return f"{total % 2**128:032x}"

    def write(self, folder, digest=None):
        """A given digest lets a test write tensors that have none."""
        folder.mkdir(exist_ok=True)
        files = {
            f"{stem}.safetensors": write_tensors(folder / f"{stem}.safetensors", self.file(stem))
            for stem in ["dense", *self.table_stems().values()]
        }
        manifest = {
            "format": 1,
            "written_by": "clickd's tests",
            "step": self.step,
            "rows": self.row_count(),
            "digest": digest or self.digest(),
            "position": None,
            "settings": self.settings,
            "files": files,
        }
        write_manifest(folder, manifest)
        return folder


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
