"""Random examples, and the many ways in which tools write the same one."""

import json
import random

import numpy as np

CONFIG = """\
features:
  - {name: user, type: id}
  - {name: app, type: id}
  - {name: item, type: id}
  - {name: size, type: id}
  - {name: price, type: number}
  - {name: tags, type: ids}
  - {name: history, type: sequence, target: item, max_length: 4, missing: [0, "NULL"]}
  - {name: terms, type: ids, pooling: mean}
  - {name: app_terms, type: cross, of: [app, terms]}
model: {type: din, dim: 4, hidden: [8]}
train: {batch_size: 16, embedding_optimizer: {lr: 0.2}}
"""
WORDS = ["a", "b", "Málaga", "007", "68e01234", "it's", "Nan"]
ITEMS = [1, 7, -3, 100000, 2**24 - 1, 2**31, 2**53 - 1]
MISSING_WORDS = ["", "nan", "NaN", "NULL", "\\N", "NA", "None", "<NA>"]
SINGLES, LISTS = ["user", "app", "item", "size", "price"], ["tags", "history"]


def make_examples(seed, count):
    """`terms` is a dict of weights. Every float is exact in 32 bits, or is a short decimal."""
    draw = random.Random(seed)
    return [
        {
            "label": draw.randrange(2),
            "user": draw.choice([None, *WORDS, 12, 2**63 + 5]),
            "app": draw.choice([None, True, False]),
            "item": draw.choice([None, *ITEMS]),
            "size": draw.choice([None, 0.1, 3.75, -2.5, 1e-05, 40.0]),
            "price": draw.choice([None, 0.0, 0.1, -3.0, 1234.5, 2e10]),
            "tags": draw.choices(WORDS, k=draw.randrange(4)),
            "history": draw.choices(ITEMS, k=draw.randrange(7)),
            "terms": {
                word: draw.choice([1, 0.5, 2.25, -0.1])
                for word in draw.sample(WORDS, draw.randrange(4))
            },
        }
        for _ in range(count)
    ]


class Speller:
    def __init__(self, seed):
        self.draw = random.Random(seed)
        self.choose = self.draw.choice

    def name(self, name):
        return self.choose([name, name.upper(), name.title()])

    def text(self, value):
        """One value as text."""
        if value is None:
            return self.choose(MISSING_WORDS)
        if isinstance(value, bool):
            word = str(value)
            return self.choose([word, word.lower(), word.upper(), word[0].lower(), f"{value:d}"])
        if isinstance(value, str):
            return self.choose([value, value, f" {value}  "])
        exact = [str(value), f"{value}.0", f"{value}.000"] if isinstance(value, int) else []
        if isinstance(value, float):
            exact = [repr(value), f"{value:.8f}", repr(float(np.float32(value)))]
        return self.choose(exact + ([f"{value:.18e}", f"{value:.16E}"] * (abs(value) < 2**53)))

    def padded(self, name, values):
        padding = [0 if name == "history" else None] * self.draw.randrange(3)
        return self.choose([values + padding, padding + values])

    def list_text(self, name, values):
        values = self.padded(name, values)
        texts = [self.text(value) for value in values]
        printed = [
            repr(values),
            repr(tuple(values)),
            json.dumps(values),
            "{" + ",".join(map(json.dumps, texts)) + "}",
        ]
        if None not in values:
            printed += [str(np.array(values)), repr(list(np.array(values)))]
        return self.choose(["|".join(texts), self.choose(printed)])

    def cell(self, name, value):
        """Any feature's value as one text."""
        if isinstance(value, dict):
            return self.choose([repr, json.dumps])(value)
        return self.list_text(name, value) if name in LISTS else self.text(value)

    def loose(self, name, value):
        """For a format whose values each have their own type."""
        if self.draw.random() < 0.4:
            return self.cell(name, value)
        if name in LISTS:
            return [self.choose([v, self.text(v)]) for v in self.padded(name, value)]
        if value is None:
            return self.choose([None, float("nan")])
        is_small_integer = type(value) in (int, bool) and abs(value) < 2**53
        return self.choose([value, float(value)]) if is_small_integer else value

    def rows(self, examples, spell):
        names = {name: self.name(name) for name in examples[0] if name != "label"}
        return [
            {"label": row["label"]} | {names[k]: spell(k, row[k]) for k in names}
            for row in examples
        ]

    def typed_rows(self, examples):
        """For a format whose columns each have one type: their own, or text."""
        as_text = {"user", "terms", *self.draw.sample(SINGLES + LISTS, 3)}
        return self.rows(examples, lambda k, v: self.cell(k, v) if k in as_text else v)


def features_of(row):
    return {name: value for name, value in row.items() if name != "label"}
