"""State folders as other builds write them."""

import json
import tarfile

from xxhash import xxh3_64_hexdigest

from support.program import ROOT

FIXTURES = ROOT / "tests" / "fixtures"


def extract(folder, number):
    with tarfile.open(FIXTURES / f"state-{number}.tar.xz") as archive:
        for entry in archive:
            (folder / entry.name).parent.mkdir(parents=True, exist_ok=True)
            (folder / entry.name).write_bytes(archive.extractfile(entry).read())


def write_checked(file, document):
    """One of a daemon's JSON files, with its checksum."""
    members = {key: value for key, value in document.items() if key != "xxh3"}
    head = json.dumps(members).removesuffix("}") + ', "xxh3": "'
    file.write_text(head + xxh3_64_hexdigest(head.encode()) + '"\n}\n')
