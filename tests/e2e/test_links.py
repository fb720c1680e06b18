"""The manual has no dead link, even where it is installed without the source."""

import pytest

from support.links import link_faults
from support.program import ROOT

PAGE = """# Page
## Runs of `clickd train`, in short
## Twice
## Twice
```sh
# A comment
echo '[code](gone.md)'
```
`[code](gone.md)` [web](https://example.com/gone) [top](../README.md#readme) [terms](../LICENSE)
[a `name`](#runs-of-clickd-train-in-short) [second](page.md#twice-1)
"""


def test_the_manuals_links_resolve_and_the_readme_lists_every_page():
    faults = link_faults(ROOT)
    assert not faults, "\n".join(faults)


@pytest.fixture
def manual(tmp_path):
    (tmp_path / "docs").mkdir()
    for name in ("CHANGELOG.md", "LICENSE", "main.c"):
        (tmp_path / name).touch()
    (tmp_path / "README.md").write_text("# Readme\n| [Page](docs/page.md) |\n")
    (tmp_path / "docs" / "page.md").write_text(PAGE)
    assert link_faults(tmp_path) == []
    return tmp_path


@pytest.mark.parametrize(
    ("link", "fault"),
    [
        ("gone.md", "names no file"),
        ("#gone", "names no heading"),
        ("#a-comment", "names no heading"),
        ("../README.md#twice", "names no heading"),
        ("../main.c", "leads out of the installed manual"),
    ],
)
def test_a_dead_link_is_named(manual, link, fault):
    (manual / "docs" / "page.md").write_text(f"{PAGE}[two\nlines]({link})\n")
    assert link_faults(manual) == [f"docs/page.md:12: {link} {fault}"]


def test_a_page_that_the_readme_only_mentions_is_named(manual):
    (manual / "README.md").write_text("# Readme\nSee [the page](docs/page.md).\n")
    assert link_faults(manual) == ["README.md does not list docs/page.md"]
