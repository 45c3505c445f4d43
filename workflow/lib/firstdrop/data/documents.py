"""Stream a corpus's documents, from a table, a folder or a question file's own paragraphs."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from firstdrop.config.definitions import Source
from firstdrop.config.sources import local_path, text_files
from firstdrop.data.fields import CORPUS_COLUMNS, Fields
from firstdrop.data.formats import paragraphs_in
from firstdrop.data.records import MAX_RECORD_BYTES, Reader, Row, RowError
from firstdrop.errors import FirstdropError
from firstdrop.hashing import digest
from firstdrop.text import tidy

MAX_LABEL_CHARACTERS = 2_000
# Site generators put settings above a page, as YAML between --- lines or TOML between +++ lines.
_FRONT_MATTER = re.compile(r"(---|\+\+\+)\n[\w-]+ *[:=].*?^\1$", re.DOTALL | re.MULTILINE)
_FRONT_TITLE = re.compile(r"""^title *[:=] *(["']?)(\w.*?)\1$""", re.MULTILINE)
_HEADING = re.compile(r"# (.+)|(.+)\n=+$", re.MULTILINE)


class Document(NamedTuple):
    id: str
    title: str
    paragraphs: list[str]  # as numbered in the source, since KILT's provenance counts them
    row: int
    id_is_given: bool = True


def prose(paragraphs: Sequence[str]) -> str:
    """Paragraphs as one line, without KILT's headings and list markers."""
    kept = (p.removeprefix("BULLET::::- ") for p in paragraphs if not p.startswith("Section::::"))
    return tidy(" ".join(kept))


def corpus_reader(source: Source, part: int = 0, parts: int = 1) -> Reader:
    names = Fields(source, CORPUS_COLUMNS).all_names
    return Reader(local_path(source), source.encoding, names, part, parts)


def _named_by_content(title: str, text: str, row: int) -> Document:
    title = tidy(title)
    return Document(f"p-{digest([title, tidy(text)])[:16]}", title, [text], row, False)


def _documents_in(row: Row, number: int, fields: Fields) -> list[Document]:
    if not fields.has(row, "text") and (paragraphs := paragraphs_in(row)) is not None:
        return [_named_by_content(title, text, number) for title, text in paragraphs]
    title = tidy(fields.text(row, "title"))
    text = fields.get(row, "text", required=True)
    if isinstance(text, dict):
        text = text["paragraph"]
    if not isinstance(text, list):
        text = [fields.text(row, "text")]
    elif "wikipedia_id" in row:
        text = ["", *text[1:]]  # KILT's first paragraph is the title again.
    if not fields.has(row, "id"):
        return [_named_by_content(title, prose(text), number)]
    id = fields.text(row, "id")
    if not id:
        raise RowError("the id is empty")
    if max(len(id), len(title)) > MAX_LABEL_CHARACTERS:
        raise RowError(f"an id or title may have at most {MAX_LABEL_CHARACTERS:,} characters")
    return [Document(id, title, text, number)]


def _read_file(path: Path, folder: Path, encoding: str) -> Document:
    if path.stat().st_size > MAX_RECORD_BYTES:
        raise FirstdropError(f"{path}: a document may hold at most {MAX_RECORD_BYTES >> 20} MB.")
    reader = Reader(path, encoding)
    try:
        text = "\n".join(map(str.rstrip, reader.lines())).strip()
    except RowError as error:
        raise reader.error(error) from None
    title = path.stem
    if front := _FRONT_MATTER.match(text):
        named = _FRONT_TITLE.search(front[0])
        title, text = named[2] if named else title, text[front.end() :].lstrip()
    if heading := _HEADING.match(text):
        title, text = heading[1] or heading[2], text[heading.end() :]
    return Document(path.relative_to(folder).as_posix(), tidy(title), [text], 0)


def read_documents(source: Source, part: int = 0, parts: int = 1) -> Iterator[Document]:
    path = local_path(source)
    if path.is_dir():
        yield from (
            _read_file(Path(file), path, source.encoding) for file in text_files(path)[part::parts]
        )
        return
    reader = corpus_reader(source, part, parts)
    fields = Fields(source, CORPUS_COLUMNS)
    for row in reader:
        try:
            yield from _documents_in(row, reader.row, fields)
        except RowError as error:
            raise reader.error(error) from None
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise reader.error(f"a field is missing or has the wrong form: {error}") from None
