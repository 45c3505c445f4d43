"""A document's structure: the blocks that every reader gives, and how each is written as text."""

import re
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from typing import NamedTuple

from firstdrop.errors import FirstdropError


class Kind(Enum):
    HEADING = auto()
    TERM = auto()  # What a definition list defines.
    PROSE = auto()  # A paragraph or a list's item.
    LINES = auto()  # Text whose lines and indents matter, though it has no fence.
    CODE = auto()
    TABLE = auto()


class Block(NamedTuple):
    """A paragraph, heading, table or the like, as Markdown."""

    kind: Kind
    text: str
    joint: str = "\n\n"  # What parts it from the block before.
    level: int = 0  # A heading's, from 1.
    anchors: tuple[str, ...] = ()
    pages: tuple[int, ...] = ()


class Content(NamedTuple):
    """What a reader finds in a file. The heading that gives the title is not among the blocks."""

    blocks: list[Block]
    title: str = ""
    url: str = ""


class Unreadable(FirstdropError):
    """A fault in one file of a corpus. The message says what it is, without the file's name."""

    @classmethod
    def not_text(cls, encoding: str) -> Unreadable:
        name = encoding.removesuffix("-sig")
        return cls(f"it is not {name} text. Save it as UTF-8, or set the corpus's encoding")


def trimmed(text: str) -> str:
    """`text` with plain line ends, no white space before them, and no blank lines around it."""
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    return "\n".join(map(str.rstrip, lines)).strip("\n")


def heading(text: str, level: int) -> Block:
    return Block(Kind.HEADING, f"{'#' * min(level, 6)} {text}", level=level)


def heading_text(block: Block) -> str:
    """A heading without its marks, in either of Markdown's styles."""
    return re.sub(r"^ *#+ +| #+$", "", block.text.partition("\n")[0]).strip()


def code(text: str, language: str = "") -> Block:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("```+", text))])
    return Block(Kind.CODE, f"{fence}{language}\n{text}\n{fence}")


def table(rows: Sequence[Sequence[str]], has_header: bool = True) -> Block:
    """A row of cells is one line, so a line break in a cell is written as <br>."""
    width = max(map(len, rows))

    def line(cells: Sequence[str]) -> str:
        written = [cell.replace("|", r"\|").replace("\n", "<br>") for cell in cells]
        return f"| {' | '.join(written + [''] * (width - len(cells)))} |"

    lines = list(map(line, rows))
    if has_header:
        lines.insert(1, line(["---"] * width))
    return Block(Kind.TABLE, "\n".join(lines))


def _opening(block: Block) -> str:
    """The text of a block that opens a passage, which cannot begin with white space."""
    indent = block.text[: len(block.text) - len(block.text.lstrip())]
    if not indent:
        return block.text
    if block.kind is Kind.LINES:
        return code(block.text).text
    return "\n".join(line.removeprefix(indent) for line in block.text.split("\n"))


def text_of(blocks: Sequence[Block]) -> str:
    if not blocks:
        return ""
    return _opening(blocks[0]) + "".join(block.joint + block.text for block in blocks[1:])


def titled(blocks: Iterable[Block], title: str = "", url: str = "") -> Content:
    """Content whose title is the heading that it opens with, if that heads the whole.

    It does if it is above all the others, or if `title`, which the file gives itself, holds it.
    """
    blocks = list(blocks)
    if not blocks or blocks[0].kind is not Kind.HEADING:
        return Content(blocks, title, url)
    has_peers = any(0 < block.level <= blocks[0].level for block in blocks[1:])
    if has_peers and heading_text(blocks[0]) not in title:
        return Content(blocks, title, url)
    first, *rest = blocks
    for number, block in enumerate(rest):
        if block.level == first.level and number:
            break
        rest[number] = block._replace(anchors=first.anchors + block.anchors)
    return Content(rest, heading_text(first), url)
