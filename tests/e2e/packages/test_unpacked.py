"""Each package works when it is unpacked outside the checkout. That needs no root, so every default
run of ops/test.sh checks it. Nothing here skips: a missing tool is a failure."""

from pathlib import Path

from support.installed import (
    HAS_PLUGIN,
    Installed,
    assert_has_its_files,
    assert_loads_its_plugin,
    output,
    package,
    run_main_job,
)
from support.links import link_faults
from support.program import ROOT
from support.ranks import Ranks


def libraries_of(program):
    """Where the loader finds them, glibc's aside."""
    found = output(ROOT / "ops/deploy/libraries.sh", program, env={"PATH": "/usr/bin:/bin"})
    return [Path(path).resolve() for path in found.splitlines()]


def assert_trains_on_two_ranks(clickd, prefix):
    assert (prefix / "lib/clickd/libclickd_mpi.so").is_file(), "the build needs Open MPI"
    ranks = Installed(clickd.folder, *Ranks(clickd, 2).launcher(), "-n", 2, *clickd.command)
    words = ("train", "-c", "config.yaml", "monday.csv", "--out", "shared")
    assert len(ranks.json(*words, input="")["rows_by_rank"]) == 2


def assert_works(prefix, folder, serve):
    clickd = Installed(folder, prefix / "bin/clickd")
    run_main_job(clickd, serve)
    assert_loads_its_plugin(clickd)
    assert_trains_on_two_ranks(clickd, prefix)
    assert_has_its_files(prefix)
    faults = link_faults(prefix / "share/doc/clickd")
    assert not faults, "\n".join(faults)


def test_the_tarball(tmp_path, serve):
    prefix = tmp_path / "some place"
    prefix.mkdir()
    tarball = package(tmp_path, "tarball", "--without-cublas")
    output("tar", "--extract", "--strip-components=1", "--file", tarball, "-C", prefix)

    assert {path.parent for path in libraries_of(prefix / "bin/clickd")} == {prefix / "lib/clickd"}
    of_cuda = [path.name for path in prefix.glob("lib/clickd/*cu*")]
    assert of_cuda == ["libclickd_cuda.so"] * HAS_PLUGIN
    assert_works(prefix, tmp_path, serve)


def test_the_deb(tmp_path, serve):
    root = tmp_path / "root"
    output("dpkg-deb", "--extract", package(tmp_path, "deb"), root)

    assert not any(ROOT in path.parents for path in libraries_of(root / "usr/bin/clickd"))
    assert (root / "lib/systemd/system/clickd.service").is_file()
    assert (root / "etc/default/clickd").is_file()
    assert_works(root / "usr", tmp_path, serve)
