"""Read a list or a mapping that was saved as text, by JSON, Python or NumPy.

pandas saves a list column to CSV as NumPy prints it: with no commas, over several lines, and inside
a mapping as `array([...], dtype=object)`. Python's own parser would join `'a' 'b'` into one string.
"""

import ast
import re
import warnings
from collections import deque
from contextlib import suppress
from typing import Any

from firstdrop.data.lines import RowError
from firstdrop.data.records import parse_json

_STRING = r"""u?'(?:[^'\\]++|\\.)*+'|u?"(?:[^"\\]++|\\.)*+\""""
_ARRAY_OPTION = r"""dtype=[\w'<>|]+|shape=\([\d, ]*\)"""
# Commas match nothing, so a list reads the same with or without them.
_TOKEN = re.compile(rf"{_STRING}|{_ARRAY_OPTION}|[\w.+-]++\(?|[^\s,]", re.DOTALL)
_NUMBER = re.compile(r"[-+]?\d+(\.\d*)?(e[-+]?\d+)?")
_CONSTANTS = {"None": None, "nan": None, "True": True, "False": False}
_CLOSERS = {"[": "]", "(": ")", "{": "}"}


def _items(tokens: deque[str], closer: str) -> list[Any]:
    items: list[Any] = []
    while tokens[0] != closer:
        # NumPy prints only the first and last three of over 1,000 items.
        if tokens[0] == "..." and len(items) == 3 and tokens[1] != closer:
            raise RowError(
                "a list here was cut short with ... when it was saved, so some items are lost. "
                "Save the table as Parquet or JSON Lines"
            )
        items.append(_value(tokens))
    tokens.popleft()
    return items


def _mapping(tokens: deque[str]) -> dict[str, Any]:
    mapping = {}
    while tokens[0] != "}":
        key = _value(tokens)
        if tokens.popleft() != ":":
            raise ValueError(key)
        mapping[str(key)] = _value(tokens)
    tokens.popleft()
    return mapping


def _value(tokens: deque[str]) -> Any:
    token = tokens.popleft()
    if len(token) > 1 and token[-1] in "'\"":
        with warnings.catch_warnings(action="ignore"):  # Python warns of escapes such as \d.
            return ast.literal_eval(token.replace("\r", "\\r").replace("\n", "\\n"))
    if _NUMBER.fullmatch(token):
        return token.removesuffix(".")
    if token in _CONSTANTS:
        return _CONSTANTS[token]
    if token in ("array(", "list(") or token.startswith("np."):
        (wrapped,) = _items(tokens, ")")
        return wrapped
    if token == "{" and tokens[0] != "}" and tokens[1] == ":":
        return _mapping(tokens)
    return _items(tokens, _CLOSERS[token])


def parse_literal(text: str) -> list[Any] | dict[str, Any] | None:
    """The list or mapping that all of `text` spells, if any. Tuples and sets are lists."""
    text = text.strip()
    if _CLOSERS.get(text[:1]) != text[-1:] and not text.startswith("array(["):
        return None
    with suppress(ValueError, RecursionError):
        value: list[Any] | dict[str, Any] = parse_json(text)
        return value
    tokens = deque(t for t in _TOKEN.findall(text) if not t.startswith(("dtype=", "shape=")))
    try:
        value = _value(tokens)
    except ValueError, LookupError, SyntaxError, RecursionError:
        return None
    return None if tokens else value
