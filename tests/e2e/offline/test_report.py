"""eval --report: its plots, read off their own axes, against scikit-learn."""

import os
import resource
import signal
import subprocess
from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder

import numpy as np
import pytest
from made_up import write_logit_model
from sklearn.calibration import calibration_curve
from sklearn.metrics import auc, roc_auc_score, roc_curve

from support.odd_text import ODD, ODD_SHOWN, STRAY_BYTE, assert_plain_lines
from support.program import wait_until

PIXEL = 5e-5  # a plot's coordinates have two decimals
ROWS = "user,label,logit\na,1,2\na,0,1\n"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tree = TreeBuilder()
        self.feed(path.read_text(encoding="utf-8").strip())
        self.root = self.tree.close()

    def handle_starttag(self, tag, attributes):
        self.tree.start(tag, dict(attributes))
        if tag == "meta":
            self.tree.end(tag)

    def handle_endtag(self, tag):
        assert self.tree.end(tag).tag == tag

    def handle_data(self, data):
        self.tree.data(data)

    def card(self, name):
        return self.root.find(f".//section[@id='{name}']")

    def rows(self, name):
        rows = self.card(name).iter("tr")
        return [["".join(cell.itertext()).strip() for cell in row] for row in rows]


def number(text):
    return float(text[:-1]) / 100 if text.endswith("%") else float(text.replace(",", ""))


def read_off(card, axis, places):
    marks = card.findall(f".//text[@class='{axis}']")
    at = [float(mark.get("x" if axis == "across" else "y")) for mark in marks]
    line = np.polyfit(at, [number(mark.text) for mark in marks], 1)
    return np.polyval(line, np.array(places, float))


def points(card, pairs):
    x, y = zip(*pairs, strict=True)
    return np.column_stack([read_off(card, "across", x), read_off(card, "up", y)])


def curve(card):
    return points(card, [p.split(",") for p in card.find(".//polyline").get("points").split()])


def dots(card):
    return points(card, [(dot.get("cx"), dot.get("cy")) for dot in card.iter("circle")])


@pytest.fixture(autouse=True)
def model(clickd):
    write_logit_model(clickd.folder / "model")


def report(clickd, columns, *words):
    """The page, the figures and the scores."""
    lines = [",".join(map(str, row)) for row in [columns, *zip(*columns.values(), strict=True)]]
    (clickd.folder / "rows.csv").write_text("\n".join(lines))
    figures = clickd.json("eval", "model", "rows.csv", "--report", "report.html", *words)
    return Page(clickd.folder / "report.html"), figures, clickd.predict("model", "rows.csv")


def made_up(rows):
    random = np.random.default_rng(1)
    logits = random.normal(-1, 1, rows)
    return random, logits, (random.random(rows) < 1 / (1 + np.exp(-0.8 * logits))).astype(int)


def test_the_roc_curve_is_scikit_learn_s_with_weights_and_large_ties(clickd):
    random, logits, labels = made_up(6000)
    logits[:2000], weights = logits[:2000].round(), random.choice([0, 0.5, 1, 8], len(labels))
    columns = {"label": labels, "logit": logits, "w": weights}
    page, figures, scores = report(clickd, columns, "--set=data.weight=w")
    drawn = curve(page.card("roc"))
    x, y, _ = roc_curve(labels, scores, sample_weight=weights, drop_intermediate=False)

    def along(across, up, places):
        """Turned by 45 degrees, a curve that only rises is a function."""
        return np.interp(places, across + up, up - across)

    assert drawn[[0, -1]] == pytest.approx(np.array([[0, 0], [1, 1]]), abs=PIXEL)
    assert along(x, y, drawn.sum(1)) == pytest.approx(drawn[:, 1] - drawn[:, 0], abs=2 * PIXEL)
    assert along(*drawn.T, x + y) == pytest.approx(y - x, abs=1 / 400 + PIXEL)
    assert auc(*drawn.T) == pytest.approx(figures["auc"], abs=2e-4)
    assert figures == clickd.json("eval", "model", "rows.csv", "--set=data.weight=w")
    shown = {key: number(text) for key, text in page.rows("figures")}
    assert shown == pytest.approx(figures, abs=5e-5)


def test_the_calibration_curve_is_scikit_learn_s_and_a_weight_counts_as_copies(clickd):
    _, logits, labels = made_up(2000)
    weights = np.tile([1, 3], 1000)[logits.argsort().argsort()]
    columns = {"label": labels, "logit": logits, "w": weights}
    page, _, scores = report(clickd, columns, "--set=data.weight=w")
    copies = labels.repeat(weights), scores.repeat(weights)
    observed, predicted = calibration_curve(*copies, n_bins=20, strategy="quantile")
    expected = pytest.approx(np.column_stack([predicted, observed]), abs=PIXEL)
    assert curve(page.card("calibration")) == expected
    assert dots(page.card("calibration")) == expected


def test_groups_are_plotted_and_the_largest_named_in_a_file_that_stays_small(clickd):
    """There are more rows, and more names, than are sorted in memory."""
    sizes = np.concatenate([np.ones(40000, int), np.arange(20, 270)])
    random, logits, labels = made_up(sizes.sum())
    groups = random.permutation(np.arange(len(sizes)).repeat(sizes))
    columns = {"user": [f"u{group}" for group in groups], "label": labels, "logit": logits}
    page, figures, scores = report(clickd, columns, "--group=user")
    assert (clickd.folder / "report.html").stat().st_size < 100_000
    largest = range(len(sizes) - 1, 40000 - 1, -1)
    parts = [(labels[groups == group], scores[groups == group]) for group in largest]
    aucs = [roc_auc_score(*part) for part in parts]

    card = page.card("group-aucs")
    heights = read_off(card, "up", [bar.get("y") for bar in card.iter("rect")])
    assert (
        heights.round().tolist() == np.histogram(np.round(aucs, 9), np.arange(21) / 20)[0].tolist()
    )
    assert len(aucs) == figures["groups_with_both_labels"]
    rates = np.array([(s.mean(), y.mean()) for y, s in parts[:200]])
    assert dots(page.card("group-calibration")) == pytest.approx(rates, abs=PIXEL)
    listed = page.rows("largest-groups")[1:]
    assert [row[:2] for row in listed] == [[f"u{g}", str(sizes[g])] for g in largest[:25]]
    assert [number(row[-1]) for row in listed] == pytest.approx(aucs[:25], abs=5e-5)


@pytest.mark.parametrize(("labels", "weights"), [([0, 0], [1, 1]), ([1], [1]), ([0, 1], [1, 0])])
def test_data_without_a_curve_says_so(clickd, labels, weights):
    columns = {"label": labels} | dict.fromkeys(("logit", "user", "w"), weights)
    page, _, _ = report(clickd, columns, "--group=user", "--set=data.weight=w")
    assert "no curve" in page.card("roc").find("p").text
    assert "nan" not in (clickd.folder / "report.html").read_text().lower()


def test_names_and_paths_stay_text_and_the_page_needs_nothing_else(clickd):
    def quoted(text):
        return '"' + text.replace('"', '""') + '"'

    column, path = "<b>'user'", clickd.folder / f"{ODD}{STRAY_BYTE}.csv"
    names = [ODD] * 3 + [f"caf{STRAY_BYTE}"] * 2 + ["é" * 100]
    rows = "".join(f"{quoted(name)},1,0\n" for name in names)
    path.write_bytes(os.fsencode(f"{column},label,logit\n{rows}"))
    clickd.run("eval", "model", path.name, "--group", column, "--report", "report.html")
    assert_plain_lines((clickd.folder / "report.html").read_bytes())
    page = Page(clickd.folder / "report.html")
    shown = [column, ODD_SHOWN, r"caf\xff", "é" * 31 + "..."]
    assert [row[0] for row in page.rows("largest-groups")] == shown
    assert page.card("group-calibration").find(".//title").text.startswith(ODD_SHOWN)
    assert page.root.find(".//header/p").text == rf"model on {ODD_SHOWN}\xff.csv"
    assert not any(e.tag == "script" or {"src", "href"} & e.attrib.keys() for e in page.root.iter())


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("absent/report.html", 1, "No such file or directory"),
        ("model", 1, "Is a directory"),
        ("x" * 300, 1, "File name too long"),
        ("rows.csv", 2, "would overwrite the data"),
        ("-", 2, "give a file's name"),
    ],
)
def test_a_path_that_cannot_take_the_report_fails_before_the_model_is_read(
    clickd, path, status, cause
):
    (clickd.folder / "rows.csv").write_text(ROWS)
    message = clickd.error("eval", "no-model", "rows.csv", "--report", path, status=status)
    assert message.startswith("clickd: --report") and cause in message
    assert sorted(os.listdir(clickd.folder)) == ["model", "rows.csv"]
    assert (clickd.folder / "rows.csv").read_text() == ROWS


def test_an_earlier_report_outlasts_a_bad_row_a_failed_write_and_a_signal(clickd):
    earlier, words = clickd.folder / "report.html", ("eval", "model", "-", "--report=report.html")
    earlier.write_text("earlier")
    assert "is not a label" in clickd.error(*words, input=ROWS + "a,2,0\n")

    options = {"cwd": clickd.folder, "env": clickd.environment, "text": True}
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    command = clickd.command_line(*words)
    with subprocess.Popen(
        command, **options, **pipes, stdout=subprocess.PIPE, restore_signals=False
    ) as process:
        process.stdin.write(ROWS + ROWS.split("\n", 1)[1] * 20_000)  # more than a pipe holds
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (6000, 6000))
        figures, message = process.communicate()
    assert "cannot write to report.html: File too large" in message and "auc: 1\n" in figures

    with subprocess.Popen(command, **options, **pipes) as process:
        wait_until(lambda: list(clickd.folder.glob(".report*")), "the draft")
        process.send_signal(signal.SIGINT)
        assert "report.html was not written" in process.communicate(ROWS)[1]
    assert sorted(os.listdir(clickd.folder)) == ["model", "report.html"]
    assert earlier.read_text() == "earlier"
    clickd.run(*words, input=ROWS)
    assert Page(earlier).card("roc") is not None
