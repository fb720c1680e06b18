"""The tarball runs the main job wherever it is unpacked, with nothing of the host's but glibc."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support.installed import (
    HAS_PLUGIN,
    Installed,
    assert_loads_its_plugin,
    output,
    package,
    private_root,
    run_main_job,
)
from support.program import BUILD, ROOT


def copy_glibc(root):
    """What Debian's libc6 has of the libraries that the program and the plug-in load."""
    files = [BUILD / "clickd", *[BUILD / "libclickd_cuda.so"] * HAS_PLUGIN]
    glibc = {Path(path).name for path in output("dpkg", "--listfiles", "libc6").split()}
    for path in map(Path, set(re.findall(r"(/\S+) \(0x", output("ldd", *files)))):
        if path.name in glibc:
            (root / path.parent.relative_to("/")).mkdir(parents=True, exist_ok=True)
            shutil.copy(path, root / path.relative_to("/"))
    return glibc


@pytest.mark.skipif(not shutil.which("dpkg"), reason="needs dpkg, to tell which files are glibc's")
def test_the_tarball_runs_on_a_host_that_has_nothing_but_glibc(tmp_path, serve):
    root, work = tmp_path / "root", tmp_path / "work"
    home = root / "some place"
    home.mkdir(parents=True)
    work.mkdir()
    tarball = package(tmp_path, "tarball")
    output("tar", "--extract", "--strip-components=1", "--file", tarball, "-C", home)
    tarball.unlink()
    (root / "clickd").symlink_to("some place/bin/clickd")

    bundled = {path.name for path in (home / "lib" / "clickd").iterdir()} - {
        "libclickd_cuda.so",
        "libclickd_mpi.so",
    }
    assert bundled & copy_glibc(root) == set()
    licenses = home / "share" / "doc" / "clickd" / "licenses"
    index = dict(line.split(": ") for line in (licenses / "INDEX").read_text().splitlines())
    assert [name for name in bundled if not (licenses / index[name]).is_file()] == []
    assert re.search(r"needs glibc 2\.\d+ or later", (home / "README").read_text())

    with private_root(tmp_path, work) as (_, inside):
        clickd = Installed(work, *inside, "/clickd")
        assert_loads_its_plugin(clickd)
        run_main_job(clickd, serve)
    shutil.rmtree(home)


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ([], 2, "say which kind"),
        (["rpm"], 2, "unknown argument rpm"),
        (["deb", "tarball"], 2, "name one kind"),
        (["deb", "--without-cublas"], 2, "never holds cuBLAS"),
        (["deb", "--out"], 2, "--out needs a folder"),
        (["deb", "--build", "nowhere"], 1, "there is no build in nowhere"),
    ],
)
def test_packing_says_what_is_wrong(tmp_path, words, status, cause):
    command = [ROOT / "ops" / "package.sh", *words]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == status
    assert cause in done.stderr
