"""The status page in a headless Chromium, as an operator sees it."""

import json
import os
import shutil

import pytest

from support.fleet import Fleet
from support.odd_text import ODD, ODD_SHOWN
from support.program import wait_until
from support.traffic import BATCH, CONFIG, continuous, make_rows

# No name resolves, and no address but loopback; and nothing runs that would want one.
OFFLINE = (
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-extensions",
    "--disable-sync",
    "--no-pings",
)


class Page:
    def __init__(self, driver):
        self.driver = driver

    def each(self, selector, value="e.textContent"):
        """In one script, since the page replaces its elements all the time."""
        script = f"return [...document.querySelectorAll(arguments[0])].map(e => {value})"
        return self.driver.execute_script(script, selector)

    def text(self, selector):
        return "".join(self.each(selector))

    def rows(self, selector):
        rows = self.each(f"{selector} tbody tr", "[...e.cells].map(cell => cell.textContent)")
        return {row[0]: row[1:] for row in rows}

    def tiles(self):
        return dict(self.each(".tile", "[e.children[0].textContent, e.children[1].textContent]"))

    def wait_for(self, selector, text):
        wait_until(lambda: text in self.text(selector), f"{text!r} in {selector}")


@pytest.fixture(scope="module")
def browser():
    webdriver = pytest.importorskip("selenium.webdriver", reason="needs selenium")
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("needs chromium and chromedriver on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in ("--headless", "--disable-gpu", "--disable-dev-shm-usage", *OFFLINE):
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # as root, Chromium starts no other way
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "*")
        with webdriver.Chrome(options, webdriver.ChromeService(driver)) as running:
            yield running


@pytest.fixture
def visit(browser):
    def open_page(daemon):
        browser.get_log("browser")
        browser.get(f"http://{daemon.http_address}/")
        page = Page(browser)
        page.wait_for("#name", "shop")
        return page

    yield open_page
    browser.get("about:blank")


def number(text):
    """0 for a figure that is not there yet."""
    return float("".join(c for c in text if c in "0123456789.") or 0)


def test_the_figures_move_under_traffic_and_end_as_the_daemon_s(daemon, visit):
    page, rows = visit(daemon), make_rows(4 * BATCH)
    assert page.rows("#requests") == {"Predict": ["0", "0"]}
    assert page.tiles()["Examples learned"] == "0"

    def ad_server():
        daemon.predict(rows)
        return daemon.learn(rows[:BATCH])

    def counts():
        return number(page.rows("#requests")["Predict"][0]), number(
            page.tiles()["Examples learned"]
        )

    def has_line(chart):
        """That takes two readings in a row that have a value."""
        return "L" in "".join(page.each(f"#{chart}-chart .line", "e.getAttribute('d')")[:1])

    with continuous(ad_server, threads=1) as clients:
        for _ in range(2):
            before = counts()
            wait_until(lambda b=before: min(map(float.__sub__, counts(), b)) > 0, "higher counts")
        for tile in ("Requests a second", "Latency, p99", "Cache hits", "Live AUC"):
            wait_until(lambda t=tile: number(page.tiles()[t]) > 0, f"a figure for {tile}")
        for chart in ("requests", "latency", "cache", "quality", "backlog"):
            wait_until(lambda c=chart: has_line(c), f"a line in the chart of {chart}")
    calls, status = len(clients.replies), daemon.status()
    wait_until(lambda: counts() == (calls, calls * BATCH), "the last counts")

    sides = (status["live"], status["sample"]["learning"], status["sample"]["frozen"])
    assert page.rows("#quality")["logloss"] == [f"{side['logloss']:.4f}" for side in sides]
    from_store = daemon.metric('clickd_row_lookups_total{tier="store"}')
    assert number(page.rows("#cache")["store"][0]) == from_store
    missing = sum(not row["tags"] for row in rows) / len(rows)
    assert number(page.rows("#features")["tags"][0]) == pytest.approx(100 * missing, abs=0.051)
    unknown, ids = (
        daemon.metric(f'clickd_feature_{kind}_total{{feature="user"}}')
        for kind in ("unknown_ids", "ids")
    )
    assert number(page.rows("#features")["user"][2]) == pytest.approx(
        100 * unknown / ids, abs=0.051
    )
    assert len(page.each("#calibration circle")) == 10
    assert page.driver.get_log("browser") == []
    fetched = page.driver.execute_script("return performance.getEntriesByType('resource')")
    assert {entry["name"].split("/")[2] for entry in fetched} == {daemon.http_address}


def test_a_halt_rollouts_and_a_restart_are_told_and_odd_names_stay_text(serve, clickd, visit):
    odd_feature = f"  - {{name: {json.dumps(ODD)}, type: id}}\nmodel:"
    (clickd.folder / "odd.yaml").write_text(CONFIG.replace("model:", odd_feature))
    rows = make_rows(3200)
    (clickd.folder / "rows.jsonl").write_text("\n".join(json.dumps(r | {ODD: 1}) for r in rows))
    clickd.run("train", "-c", "odd.yaml", "rows.jsonl", "--out", ODD)
    daemon = serve(clickd, "--from", ODD)
    first = daemon.status()["version"]
    page = visit(daemon)

    loaded = daemon.command("load", ODD)["version"]
    daemon.command_error("load", f"{ODD}.gone")
    daemon.predict([{"item": 1, f"{ODD}!": 1}])
    daemon.send([row | {"label": 0} for row in rows])
    [reason] = daemon.wait_for(learning="halted")["problems"]
    page.wait_for("#notices", reason)
    assert page.text("#learning") == "learning: halted"
    assert number(page.tiles()["Backlog"]) == daemon.status()["backlog"] > 0
    assert loaded in page.rows("#versions")["serving"][0]
    assert page.rows("#versions")["previous"] == [first]
    refusal, load = page.each("#rollouts tbody tr")
    assert f"{ODD_SHOWN}.gonerefused: " in refusal and f"{ODD_SHOWN}became {loaded}" in load
    assert page.rows("#features")[ODD_SHOWN][0] == "100.0%"
    assert f"{ODD_SHOWN}! (1)" in page.text("#ignored")
    assert page.each("img") == [] and page.driver.title == "shop: halted · clickd"

    daemon.stop()
    page.wait_for("#connection", "out of date")
    daemon.start("--http", daemon.http_address)
    page.wait_for("#rollouts", "No load or rollback")
    assert page.text("#connection") == ""
    assert page.rows("#latency")["last minute"] == ["\N{EN DASH}"] * 3


def test_a_replica_shows_its_step_and_redis_and_nothing_of_learning(
    serve, clickd, checkpoint, redis, visit
):
    fleet = Fleet(serve, clickd, redis.url, checkpoint)
    page = visit(fleet.replicas[0])
    fleet.send()
    fleet.converge()
    wait_until(lambda: page.tiles()["Step"] == "22", "the learner's step")
    wait_until(lambda: number(page.rows("#cache")["redis"][0]) > 0, "rows from Redis")
    assert page.each(".of-learning", "e.offsetHeight") == [0] * 4
    assert page.driver.get_log("browser") == []
    visit(fleet.learner).wait_for("#identity", "lease held")
