"""The state folders that earlier builds wrote."""

import tarfile

from support.program import ROOT

FIXTURES = ROOT / "tests" / "fixtures"


def extract(folder, number):
    with tarfile.open(FIXTURES / f"state-{number}.tar.xz") as archive:
        for entry in archive:
            (folder / entry.name).parent.mkdir(parents=True, exist_ok=True)
            (folder / entry.name).write_bytes(archive.extractfile(entry).read())
