"""The Python package, installed by pip with only what it declares, runs the main job elsewhere.

pip fetches those dependencies from its index.
"""

import json
import shutil
import subprocess
import sys

import pytest

from support.ad_examples import EXAMPLES, check_page_view
from support.program import ROOT
from support.traffic import BATCH, make_rows, offline_scores, train

JOB = """
import json, sys, time
import clickd

address, redis = sys.argv[1:]
rows, admin = json.load(sys.stdin), clickd.Admin("state")
with clickd.Client(address) as client:
    before = client.predict(rows).scores.tolist()
    sender = clickd.RedisFeedback(redis, model="shop") if redis else client
    sender.send_labels(rows, "label")
    while admin.status()["examples_learned"] < len(rows):
        time.sleep(0.02)
    digest = admin.save("learned")["digest"]
    after = client.predict(rows).scores.tolist()
    admin.load("nightly")
    swapped = client.predict(rows).scores.tolist()
    print(json.dumps([clickd.__file__, before, digest, after, swapped]))
"""


def pip(*words, python=sys.executable):
    subprocess.run([sys.executable, "-m", "pip", "--python", python, "-q", *words], check=True)


def install(folder, requirement):
    """Returns the Python of a new virtual environment."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "venv"], check=True)
    python = folder / "venv" / "bin" / "python"
    pip("install", "--no-compile", requirement, python=python)
    assert list(folder.glob("venv/lib/*/site-packages/clickd/py.typed"))
    return python


@pytest.fixture
def run_main_job(serve, clickd, checkpoint, other_checkpoint):
    def run(python, redis_url=""):
        rows = make_rows(4 * BATCH)
        shutil.copytree(other_checkpoint, clickd.folder / "nightly")
        words = ("--redis", redis_url) if redis_url else ()
        daemon = serve(clickd, "--from", checkpoint, *words)
        command = [python, "-I", "-c", JOB, daemon.address, redis_url]
        output = subprocess.check_output(
            command, cwd=clickd.folder, input=json.dumps(rows).encode()
        )
        daemon.stop()

        source, before, digest, after, swapped = json.loads(output)
        assert source.startswith(str(clickd.folder / "venv"))
        assert digest == train(clickd, rows, "--from", checkpoint)["digest"]
        for scores, model in ((before, checkpoint), (after, "trained"), (swapped, "nightly")):
            assert scores == offline_scores(clickd, model, rows).tolist()

    return run


def test_from_a_wheel(run_main_job, serve, clickd, tmp_path):
    pip("wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT / "ops" / "python")
    [wheel] = tmp_path.glob("clickd-*-py3-none-any.whl")
    python = install(tmp_path, wheel)
    run_main_job(python)
    shutil.rmtree(tmp_path / "state")
    check_page_view(clickd, serve, python, shutil.copy(EXAMPLES / "python/ad_server.py", tmp_path))


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_from_a_git_url_with_the_redis_extra(run_main_job, redis, tmp_path):
    """That installs the last commit, whatever the files hold now."""
    requirement = f"clickd[redis] @ git+file://localhost{ROOT}#subdirectory=ops/python"
    run_main_job(install(tmp_path, requirement), redis.url)
