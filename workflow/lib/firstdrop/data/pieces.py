"""Cut one long block into pieces: prose at sentences, code at lines, and a table at rows."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from firstdrop.config.schema import BYTES_PER_TOKEN
from firstdrop.data.blocks import Block, Kind
from firstdrop.data.sentences import sentences

# A gold is never cut. If all other passages were of the target's size, a long or short one would
# stand out, so paragraphs from this share of its lower end to this multiple of its upper stay whole.
SHORTEST_PARAGRAPH = 0.2
LONGEST_PARAGRAPH = 2
# A table can have an anchor in each row, and all of them on every piece would grow as a square.
MOST_ANCHORS = 200

_WORD_END = re.compile(rb"(?<=\S)(?=\s)")
_CHARACTER_END = re.compile(rb"(?=[^\x80-\xbf])")
_FENCE = re.compile(r"```+|~~~+")
_HEADER_RULE = re.compile(r"[ >|:]*-[ |:-]*")


class Sizes(NamedTuple):
    """The sizes of passages, in bytes. The target is `low` to `high`, and none has under `fewest`."""

    low: int
    high: int
    fewest: float

    @classmethod
    def of_tokens(cls, low: int, high: int, minimum: int = 0) -> Sizes:
        return cls(
            math.ceil(low * BYTES_PER_TOKEN),
            math.floor(high * BYTES_PER_TOKEN),
            max(1, minimum * BYTES_PER_TOKEN),
        )

    @property
    def shortest(self) -> float:
        return max(SHORTEST_PARAGRAPH * self.low, self.fewest)

    @property
    def longest(self) -> int:
        return LONGEST_PARAGRAPH * self.high


def size_of(text: str) -> int:
    return len(text.encode())


def _ends_inside_sentence(data: bytes, earliest: int, latest: int) -> list[int]:
    for pattern in (_WORD_END, _CHARACTER_END):
        found = (match.end() for match in pattern.finditer(data, earliest, latest + 2))
        if ends := [end for end in found if end <= latest]:
            return ends
    raise AssertionError("any four bytes hold the start of a character")


def _cut_prose(paragraph: str, sizes: Sizes) -> Iterator[str]:
    """A piece leaves the target sooner than end in mid-sentence."""
    data = paragraph.encode()
    low, high, _ = sizes
    if len(data) <= sizes.longest:
        yield paragraph
        return
    stops = list(accumulate(map(size_of, sentences(paragraph))))

    def stops_between(earliest: float, latest: int) -> list[int]:
        return stops[bisect_left(stops, earliest) : bisect_right(stops, latest)]

    start = 0
    while (left := len(data) - start) > high:
        even_share = start + left // math.ceil(left / high)
        ends = (
            stops_between(start + low, start + high)
            or stops_between(start + SHORTEST_PARAGRAPH * low, start + sizes.longest)
            or _ends_inside_sentence(data, start + min(low, high - 3), start + high)
        )
        end = min(ends, key=lambda end: abs(end - even_share))
        yield data[start:end].decode().strip()
        start = end + (data[end : end + 1] == b" ")
    yield data[start:].decode().strip()


def _cut_lines(lines: list[str], sizes: Sizes) -> Iterator[str]:
    """Cuts fall after a blank line where they can, and else before the least indented line."""
    lines = [piece for line in lines for piece in _cut_prose(line, sizes)]
    starts = [0, *accumulate(size_of(line) + 1 for line in lines)]

    def harm(cut: int) -> tuple[bool, bool, int, int]:
        line = lines[cut]
        return not line, bool(lines[cut - 1]), len(line) - len(line.lstrip()), -cut

    first = 0
    while starts[-1] - starts[first] > sizes.high + sizes.low / 2 and first + 1 < len(lines):
        last = max(first + 1, bisect_right(starts, starts[first] + sizes.high) - 1)
        earliest = min(last, bisect_left(starts, starts[first] + sizes.low / 2))
        cut = min(range(earliest, last + 1), key=harm)
        yield "\n".join(lines[first:cut]).strip("\n")
        first = cut
    yield "\n".join(lines[first:]).strip("\n")


def _cut_code(lines: list[str], sizes: Sizes) -> Iterator[str]:
    opening, *body = lines
    found = _FENCE.search(opening)
    assert found, "a block of code opens with its fence"
    is_closed = body and body[-1].lstrip(" \t>").startswith(found[0])
    closing = body.pop() if is_closed else found[0]
    return (f"{opening}\n{piece}\n{closing}" for piece in _cut_lines(body, sizes) if piece)


def _cut_table(lines: list[str], sizes: Sizes) -> Iterator[str]:
    """Each piece has the header, unless that alone is longer than any passage should be."""
    header = "\n".join(lines[:2]) + "\n"
    if len(lines) < 3 or not _HEADER_RULE.fullmatch(lines[1]) or size_of(header) > sizes.longest:
        return _cut_lines(lines, sizes)
    return (header + piece for piece in _cut_lines(lines[2:], sizes) if piece)


def pieces_of(block: Block, sizes: Sizes) -> list[Block]:
    """The block itself, unless it is over twice the target's upper end."""
    if size_of(block.text) <= sizes.longest:
        return [block]
    kind, lines = block.kind, block.text.split("\n")
    if kind is Kind.CODE and len(lines) > 2:
        texts = _cut_code(lines, sizes)
    elif kind is Kind.TABLE:
        texts = _cut_table(lines, sizes)
    elif kind is Kind.LINES:
        texts = _cut_lines(lines, sizes)
    else:
        kind, texts = Kind.PROSE, _cut_prose(block.text, sizes)
    later = block._replace(anchors=block.anchors[:MOST_ANCHORS])
    return [
        (later if number else block)._replace(kind=kind, text=text)
        for number, text in enumerate(filter(None, texts))
    ]
