"""Checks the manual's links, in the source tree or in the folder where a package installs it."""

import re
from collections import Counter
from pathlib import Path
from urllib.parse import unquote

TOP_FILES = ("README.md", "CHANGELOG.md", "LICENSE")

FENCED_CODE = re.compile(r"^ *```.*?^ *```", re.M | re.S)
INLINE_CODE = re.compile(r"(`+)(?:(?!\n\n).)+?\1", re.S)
LINK = re.compile(r"\]\(([^)\s]+)[^)]*\)|^\[[^\]]+\]: +(\S+)", re.M)


def blanked(pattern, text):
    """Keeps the line breaks, so that lines keep their numbers."""
    return pattern.sub(lambda match: "\n" * match[0].count("\n"), text)


def anchors_of(page):
    """As GitHub names them: a heading that comes again gets -1, -2 and so on."""
    seen = Counter()
    for heading in re.findall(r"^#+ +(.*)", blanked(FENCED_CODE, page.read_text()), re.M):
        words = re.sub(r"\]\([^)]*\)", "", heading).strip().lower()
        anchor = re.sub(r"[^\w -]", "", words).replace(" ", "-")
        yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
        seen[anchor] += 1


def links_of(page):
    """Each relative link: its line, its text, the file that it names, and its anchor."""
    text = blanked(INLINE_CODE, blanked(FENCED_CODE, page.read_text()))
    for match in LINK.finditer(text):
        link = match[1] or match[2]
        if not re.match(r"[a-z]+:", link):
            path, _, anchor = unquote(link).partition("#")
            file = (page.parent / path).resolve() if path else page
            yield text.count("\n", 0, match.start()) + 1, link, file, anchor


def fault_of(root, file, anchor):
    if file not in [root / name for name in TOP_FILES] and root / "docs" not in file.parents:
        return "leads out of the installed manual"
    if not file.is_file():
        return "names no file"
    if anchor and (file.suffix != ".md" or anchor not in anchors_of(file)):
        return "names no heading"
    return None


def link_faults(root):
    """One line for each dead link, and for each page that the README's tables do not list. `root`
    holds README.md, CHANGELOG.md, LICENSE and docs/."""
    root = Path(root).resolve()
    readme, docs = root / "README.md", sorted((root / "docs").glob("*.md"))
    faults = [
        f"{page.relative_to(root)}:{line}: {link} {fault}"
        for page in (readme, root / "CHANGELOG.md", *docs)
        for line, link, file, anchor in links_of(page)
        if (fault := fault_of(root, file, anchor))
    ]
    lines = readme.read_text().split("\n")
    listed = {file for line, _, file, _ in links_of(readme) if lines[line - 1].startswith("|")}
    return faults + [f"README.md does not list docs/{p.name}" for p in docs if p not in listed]
