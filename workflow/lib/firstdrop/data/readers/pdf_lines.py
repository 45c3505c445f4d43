"""Take a PDF page's words from PDFium, with their places and fonts, and set them in lines."""

import ctypes
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import pypdfium2.raw as pdfium

from firstdrop.data.readers.fonts import is_bold, is_fixed_pitch

# Distances are in ems: multiples of the font's size.
CELL_GAP = 0.8
SAME_LINE = 0.6
RAISED = 0.2
NARROWEST_SPACE = 0.17
BROKEN_WORD = "\x02"  # PDFium's mark for a hyphen at the end of a line.

_WORD = re.compile(rf"[^\s{BROKEN_WORD}]+{BROKEN_WORD}?")
_NUMBER_AT_END = re.compile(r".\d\W?$")
_LIGATURES = {"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "\uf0b7": "•", "\uf0a7": "•"}
_PLAIN = str.maketrans(_LIGATURES | {chr(c): "" for c in range(32) if chr(c) != BROKEN_WORD})


class Style(NamedTuple):
    size: float
    is_fixed_pitch: bool
    is_bold: bool
    # The direction of the writing, which is not to the right on a turned page.
    cos: int
    sin: int


class Word(NamedTuple):
    text: str
    left: float
    right: float
    baseline: float
    style: Style


@dataclass
class Line:
    words: list[Word]
    page: int

    @cached_property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)

    @cached_property
    def _longest(self) -> Word:
        return max(self.words, key=lambda word: len(word.text))

    @property
    def baseline(self) -> float:
        return self._longest.baseline

    @cached_property
    def size(self) -> float:
        """That of its ordinary type, since code within a line is often set smaller."""
        ordinary = (word for word in self.words if not word.style.is_fixed_pitch)
        return max(ordinary, key=lambda word: len(word.text), default=self._longest).style.size

    @property
    def left(self) -> float:
        return self.words[0].left

    @property
    def right(self) -> float:
        return self.words[-1].right

    @cached_property
    def fixed_pitch_share(self) -> float:
        fixed = sum(len(word.text) + 1 for word in self.words if word.style.is_fixed_pitch)
        return fixed / (len(self.text) + 1)

    @cached_property
    def is_bold(self) -> bool:
        return self.words[0].style.is_bold and all(
            word.style.is_bold or word.style.is_fixed_pitch for word in self.words
        )

    @cached_property
    def gaps(self) -> list[tuple[float, float]]:
        """The spaces that are wide enough to part two cells. Prose has wider ones after a stop."""
        narrowest = CELL_GAP * self.size
        return [
            (word.right, after.left)
            for word, after in pairwise(self.words)
            if after.left - word.right >= narrowest * (1.6 if word.text[-1] in ".?!:" else 1)
        ]

    def drop_to(self, other: Line) -> float:
        """How far below this line the other lies, in ems."""
        return (self.baseline - other.baseline) / max(self.size, other.size)


def _style(page: Any, index: int) -> Style | None:
    """None for slanting text, such as a watermark."""
    matrix = pdfium.FS_MATRIX()
    pdfium.FPDFText_GetMatrix(page, index, matrix)
    scale = math.hypot(matrix.a, matrix.b)
    if not scale or min(abs(matrix.a), abs(matrix.b)) > 0.2 * scale:
        return None
    name, flags = ctypes.create_string_buffer(128), ctypes.c_int()
    pdfium.FPDFText_GetFontInfo(page, index, name, len(name), flags)
    font = name.value.decode("latin-1").rpartition("+")[2]
    size = pdfium.FPDFText_GetFontSize(page, index) * math.hypot(matrix.c, matrix.d)
    return Style(
        max(round(abs(size), 1), 1),
        bool(flags.value & 1 or is_fixed_pitch(font)),
        is_bold(font),
        round(matrix.a / scale),
        round(matrix.b / scale),
    )


def _characters(page: Any) -> str:
    """A character for each of PDFium's, so that their numbers agree. Its own text leaves some out."""
    points = (pdfium.FPDFText_GetUnicode(page, n) for n in range(pdfium.FPDFText_CountChars(page)))
    return "".join([chr(point) if point < 0x110000 else "\0" for point in points])


def _spelled(characters: str) -> str:
    if characters.isascii() and characters.isprintable():
        return characters
    # A character beyond 16 bits comes as two halves.
    return characters.encode("utf-16", "surrogatepass").decode("utf-16", "ignore").translate(_PLAIN)


def _boxes(page: Any, numbers: range, style: Style) -> list[tuple[float, float]]:
    """Where each character begins and ends, along the direction of writing."""
    box, sign = pdfium.FS_RECTF(), style.cos + style.sin
    boxes = []
    for number in numbers:
        pdfium.FPDFText_GetLooseCharBox(page, number, box)
        low, high = (box.left, box.right) if style.cos else (box.bottom, box.top)
        boxes.append((low, high) if sign > 0 else (-high, -low))
    return boxes


def _baseline(page: Any, number: int, style: Style) -> float:
    x, y = ctypes.c_double(), ctypes.c_double()
    pdfium.FPDFText_GetCharOrigin(page, number, x, y)
    return y.value * style.cos - x.value * style.sin


def _with_raised_digits(page: Any, word: str, first: int, style: Style) -> str:
    """Without a mark, a power or a note's number would run into the number before it."""
    heights = [_baseline(page, first + number, style) for number in range(len(word))]
    raised = (n for n, height in enumerate(heights) if height > heights[0] + RAISED * style.size)
    start = next(raised, 0)
    return f"{word[:start]}^{word[start:]}" if start and word[start] in "-−0123456789" else word


def _words_in(page: Any, found: re.Match[str], style: Style) -> Iterator[Word]:
    """PDFium misses a space that is drawn as wide letter spacing, as groff's often are."""
    characters, first = found[0], found.start()
    boxes = _boxes(page, range(*found.span()), style)
    space = NARROWEST_SPACE * style.size
    starts = [n for n in range(1, len(boxes)) if boxes[n][0] - boxes[n - 1][1] > space]
    if style.is_fixed_pitch or 2 * len(starts) > len(boxes):  # All its letters are spaced.
        starts = []
    for start, end in pairwise([0, *starts, len(boxes)]):
        word = characters[start:end]
        if _NUMBER_AT_END.search(word):
            word = _with_raised_digits(page, word, first + start, style)
        if word := _spelled(word):
            baseline = _baseline(page, first + start, style)
            yield Word(word, boxes[start][0], boxes[end - 1][1], baseline, style)


def _words(page: Any) -> Iterator[Word]:
    styles: dict[bytes, Style | None] = {}
    for found in _WORD.finditer(_characters(page)):
        middle = (found.start() + found.end() - 1) // 2  # Quotes may be in another font.
        run = bytes(pdfium.FPDFText_GetTextObject(page, middle))
        if run not in styles:
            styles[run] = _style(page, middle)
        if style := styles[run]:
            yield from _words_in(page, found, style)


def lines_of(text_page: Any, number: int) -> list[Line]:
    """The lines in the order in which the file draws them, which is that of reading."""
    lines: list[list[Word]] = []
    for word in _words(text_page):
        last = lines[-1][-1] if lines else None
        size = max(word.style.size, last.style.size) if last else 0
        if last and abs(word.baseline - last.baseline) < SAME_LINE * size:
            lines[-1].append(word)
        else:
            lines.append([word])
    return [Line(words, number) for words in lines]
