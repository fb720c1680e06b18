"""A list that is written as one text: a|b, ['a', 'b'], [1 2], {a,b}, {'a': 0.5}.

It follows model/features/list_text.c, and a test compares the two on random texts.
"""

import re
from collections.abc import Iterator

NO_SEPARATOR = b"[]"
BLANKS, SPACES = b" \t", b" \t\r\n"

# A value is split again, as it would be had it come alone. This bounds the work.
_DEEPEST_SPLIT = 4

_QUOTED = re.compile(rb"""(['"])((?:\\.?|(?!\1).)*)\1?""", re.DOTALL)
_NUMPY_CALL = re.compile(rb"np\.[^ \t\r\n(,]*\(")
_CLOSES_EARLY = re.compile(rb"""[^\[\]{}'"]*[\]}]""")
_TUPLE_CLOSES_EARLY = re.compile(rb"""[^()\[\]{}'"]*[)\]}]""")
_WORD = re.compile(rb"([^ \t\r\n,]*)([ \t\r\n]*)")
_NUMPY_WORD = re.compile(rb"[-.0-9][-+.0-9e]*|None|(?i:null)|nan|True|False")
_NULL = re.compile(rb"None|(?i:null)|nan")
_ESCAPE = re.compile(
    rb"""\\(?: u(?P<high>[dD][89abAB][0-9a-fA-F]{2}) \\u(?P<low>[0-9a-fA-F]{4})
           | (?P<code>x[0-9a-fA-F]{2} | u[0-9a-fA-F]{4} | U[0-9a-fA-F]{8})
           | (?P<letter>.?) )""",
    re.DOTALL | re.VERBOSE,
)
_LETTERS = {b"b": b"\b", b"f": b"\f", b"n": b"\n", b"r": b"\r", b"t": b"\t", b"": b"\\"}

# Quoted text; an integer that only spaces part from the next; or all up to a comma.
_FIRST_RULES_VALUE = re.compile(
    rb"""(['"])((?:\\.?|(?!\1).)*)\1?|([-0-9]+)(?=[ \r\n]+[-0-9])|([^, \t\r\n][^,]*)""", re.DOTALL
)


def _is_printed(text: bytes) -> bool:
    ends = text[:1] + text[-1:]
    return ends in (b"[]", b"{}") or text == b"()" or (ends == b"()" and b"," in text)


def _is_one_printed_list(text: bytes, separator: bytes) -> bool:
    """[CLS]|a|[SEP] and [0,5)|(5,9] are values with a separator, and not one list."""
    closes_early = _TUPLE_CLOSES_EARLY if text.startswith(b"(") else _CLOSES_EARLY
    if not _is_printed(text) or closes_early.match(text[1:-1]):
        return False
    at = -1 if separator == NO_SEPARATOR else text.find(separator, 1, -1)
    after = text[at + len(separator) :].lstrip(BLANKS)
    return at < 0 or text[at - 1] not in b")]}" or not after.startswith((b"(", b"[", b"{"))


def _unescaped(escape: re.Match[bytes]) -> bytes:
    if escape["letter"] is not None:
        return _LETTERS.get(escape["letter"], escape["letter"])
    if escape["code"]:
        code = int(escape["code"][1:], 16)
    else:
        high, low = (int(escape[half], 16) & 0x3FF for half in ("high", "low"))
        code = 0x10000 + (high << 10) + low
    return chr(code).encode(errors="surrogatepass")


class _PrintedList:
    """What stands between the brackets, taken from the front."""

    def __init__(self, text: bytes) -> None:
        self._text, self._at = text[1:-1].strip(), 0
        self._may_have_keys = text.startswith(b"{")

    def items(self) -> Iterator[tuple[bytes, bytes]]:
        while self._at < len(self._text):
            value = self._take_item(self._may_have_keys)
            has_weight = self._may_have_keys and self._take_mark(b":")
            yield value, self._take_item(may_be_key=False) if has_weight else b""
            self._take_mark(b",")

    def _take(self, pattern: re.Pattern[bytes]) -> re.Match[bytes] | None:
        found = pattern.match(self._text, self._at)
        self._at = found.end() if found else self._at
        return found

    def _take_mark(self, marks: bytes) -> bool:
        is_next = self._at < len(self._text) and self._text[self._at] in marks
        self._at += is_next
        return is_next

    def _take_until(self, mark: bytes) -> bytes:
        start, end = self._at, self._text.find(mark, self._at)
        self._at = len(self._text) if end < 0 else end
        return self._text[start : self._at]

    def _skip_spaces(self) -> None:
        while self._take_mark(SPACES):
            pass

    def _word_at(self, at: int) -> re.Match[bytes]:
        found = _WORD.match(self._text, at)
        assert found  # the pattern matches an empty text too
        return found

    def _take_bare(self, may_be_key: bool) -> bytes:
        """DuckDB leaves text with spaces bare, and NumPy has only spaces between its values."""
        first = self._word_at(self._at)
        word, has_gap, following = first[1], bool(first[2]), self._word_at(first.end())[1]
        is_numpy = _NUMPY_WORD.fullmatch(word) and (
            following.startswith((b"'", b'"')) or _NUMPY_WORD.fullmatch(following)
        )
        if may_be_key and has_gap and word.endswith(b":"):
            word = word[:-1]
        elif not (has_gap and is_numpy):
            return self._take_until(b",").strip()
        self._at += len(word)
        return word

    def _take_item(self, may_be_key: bool) -> bytes:
        self._skip_spaces()
        is_call = self._take(_NUMPY_CALL) is not None
        if quoted := self._take(_QUOTED):
            value = _ESCAPE.sub(_unescaped, quoted[2])
        else:
            value = _checked(self._take_until(b")") if is_call else self._take_bare(may_be_key))
        if is_call:
            self._take_mark(b")")
        self._skip_spaces()
        return value


def _checked(bare: bytes) -> bytes:
    if bare == b"...":
        raise ValueError('NumPy has left values out of the list for "..." (write it with tolist())')
    opens_tuple = bare.startswith(b"(") and b")" not in bare
    if (opens_tuple or bare.startswith((b"[", b"{"))) and not _is_printed(bare):
        raise ValueError("a list of lists is not a value (flatten it)")
    return b"" if _NULL.fullmatch(bare) else bare


def split_list(
    text: bytes, separator: bytes, weight: bytes = b"", depth: int = 0
) -> Iterator[tuple[bytes, bytes]]:
    """Each value, the empty ones too, with its weight. That is empty unless the list gives one."""
    text = text.strip(BLANKS)
    if depth < _DEEPEST_SPLIT and _is_one_printed_list(text, separator):
        for value, own_weight in _PrintedList(text).items():
            yield from split_list(value, separator, own_weight or weight, depth + 1)
    elif separator != NO_SEPARATOR and separator in text:
        for value in text.split(separator):
            yield from split_list(value, separator, weight, depth + 1)
    else:
        yield text, weight


def split_by_first_rules(text: bytes, separator: bytes) -> list[bytes]:
    """A file's cell, for a model with `data.value_rules: 1`."""
    if separator != NO_SEPARATOR:
        values = [value.strip(BLANKS) for value in text.split(separator)]
    else:
        text = text.strip(BLANKS)
        found = _FIRST_RULES_VALUE.findall(text[1:-1] if text[:1] + text[-1:] == b"[]" else text)
        values = [
            quoted or integer or re.sub(rb"^(None|(?i:null))\Z", b"", bare.strip(BLANKS))
            for _, quoted, integer, bare in found
        ]
    return [value for value in values if value]
