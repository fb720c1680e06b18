"""Text that a page, a label or a log could take for something else, and how they must show it."""

import os
import re

MARKUP = """<img src=x onerror="document.title='run'">&amp;"""
CONTROLS = "é\\\n\r\x1b[2J\x9b\u2028\u202e"
ODD = MARKUP + CONTROLS
ODD_SHOWN = MARKUP + r"é\\x0a\x0d\x1b[2J\xc2\x9b\xe2\x80\xa8\xe2\x80\xae"

# For paths and files, which need not be UTF-8.
STRAY_BYTE = os.fsdecode(b"\xff")


def assert_plain_lines(output):
    """Of bytes: they are UTF-8, and only a newline does anything."""
    assert re.findall("[\0-\t\v-\x1f\x7f-\x9f\u2028-\u202e]", output.decode()) == []
