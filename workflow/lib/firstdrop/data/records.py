"""Stream the rows of a JSONL, JSON, CSV, TSV or Parquet file, each with its place."""

import codecs
import csv
import gzip
import io
import json
import re
import zlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from firstdrop.errors import FirstdropError

MAX_RECORD_BYTES = 32 * 2**20
MAX_JSON_BYTES = 2**30
HEADER_SEARCH_ROWS = 25

Row = dict[str, Any]


class RowError(FirstdropError):
    """A fault in one row. Whoever knows the file and the row adds them."""


@lru_cache(maxsize=1024)
def column_name(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().casefold())


def _named(row: Any) -> Row:
    if not isinstance(row, dict):
        raise RowError(f"expected an object with named fields, found {str(row)[:40]!r}")
    return {column_name(name): value for name, value in row.items()}


def _refuse_constant(name: str) -> None:
    """NaN is how pandas writes a missing value."""
    return


# Numbers stay as they were written: 1.50 is an answer, not a float.
_parse_json = json.JSONDecoder(
    parse_float=str, parse_int=str, parse_constant=_refuse_constant
).decode


@dataclass
class Reader:
    """Reads part `part` of `parts` of a file. `row` counts from the start of that part."""

    path: Path
    encoding: str = "utf-8-sig"
    header_names: Collection[str] = ()
    part: int = 0
    parts: int = 1
    row: int = 0

    @property
    def suffix(self) -> str:
        return Path(self.path.name.lower().removesuffix(".gz")).suffix

    def place(self, row: int | None = None) -> str:
        row = self.row if row is None else row
        if self.part and self.suffix != ".parquet":
            with self.path.open("rb") as file:
                start = self._bounds(file)[0]
                file.seek(0)
                while block := file.read(min(2**24, start - file.tell())):
                    row += block.count(b"\n")
        return f"{self.path}, row {row}"

    def error(self, cause: object, row: int | None = None) -> FirstdropError:
        return FirstdropError(f"{self.place(row)}: {cause}.")

    def __iter__(self) -> Iterator[Row]:
        readers = {
            ".jsonl": self._json_lines,
            ".ndjson": self._json_lines,
            ".json": self._json,
            ".csv": self._table,
            ".tsv": self._table,
            ".parquet": self._parquet,
        }
        if self.suffix not in readers:
            raise FirstdropError(f"{self.path}: the name must end in one of {', '.join(readers)}.")
        try:
            yield from map(_named, readers[self.suffix]())
        except json.JSONDecodeError as error:
            raise self.error(f"not valid JSON: {error.msg}", self.row + error.lineno - 1) from None
        except (
            RowError,
            csv.Error,
            gzip.BadGzipFile,
            EOFError,
            zlib.error,
            RecursionError,
        ) as error:
            raise self.error(error) from None

    def _bounds(self, file: IO[bytes]) -> tuple[int, int]:
        """This part's bytes, moved on to the starts of lines."""
        size = self.path.stat().st_size
        edges = []
        for part in (self.part, self.part + 1):
            file.seek(size * part // self.parts)
            edges.append(file.tell() + (len(file.readline(MAX_RECORD_BYTES)) if part else 0))
        return edges[0], edges[1]

    def _open(self) -> IO[bytes]:
        opener: Any = gzip.open if self.path.suffix.lower() == ".gz" else open
        file: IO[bytes] = opener(self.path, "rb")
        return file

    def _text(self, file: IO[bytes]) -> io.TextIOWrapper:
        # Bad bytes are let through, to be reported with the row that they are in.
        return io.TextIOWrapper(file, self.encoding, errors="surrogateescape", newline="")

    def _checked(self, text: str) -> int:
        """The size of `text` in bytes, if it was decoded whole."""
        try:
            size = len(text.encode())
        except UnicodeEncodeError as error:
            self.row += text.count("\n", 0, error.start)
            size = -1
        if size < 0 or "\0" in text:
            raise RowError(
                f"these bytes are not {self.encoding.removesuffix('-sig')} text. Save the file as "
                "UTF-8, or set its encoding (such as cp1252 or utf-16) in the config"
            )
        return size

    def lines(self) -> Iterator[str]:
        self.row = 0
        with self._open() as file:
            left = float("inf")
            if self.parts > 1:
                start, end = self._bounds(file)
                file.seek(start)
                left = end - start - (3 if file.read(3) == codecs.BOM_UTF8 else 0)
                file.seek(start)
            text = self._text(file)
            while left > 0 and (line := text.readline(MAX_RECORD_BYTES + 1)):
                self.row += 1
                if len(line) > MAX_RECORD_BYTES:
                    raise RowError(f"a record may hold at most {MAX_RECORD_BYTES >> 20} MB")
                left -= self._checked(line)
                yield line

    def _json_lines(self) -> Iterator[Any]:
        return (_parse_json(text) for line in self.lines() if (text := line.strip()))

    def _holds_json_lines(self) -> bool:
        with self._open() as file:
            text = self._text(file)
            lines = filter(str.strip, iter(lambda: text.readline(MAX_RECORD_BYTES), ""))
            first = [line.strip() for line in islice(lines, 2)]
        return len(first) == 2 and first[0][0] + first[0][-1] + first[1][0] == "{}{"

    def _json(self) -> Iterator[Any]:
        """One list or object, or else JSON Lines, which is what the KILT dump's .json holds."""
        if self._holds_json_lines():
            yield from self._json_lines()
            return
        if self.part:
            return
        self.row = 1
        too_large = RowError(
            f"a JSON document may hold at most {MAX_JSON_BYTES >> 30} GB. Save it as JSON Lines"
        )
        if self.path.stat().st_size > MAX_JSON_BYTES:
            raise too_large
        with self._open() as file:
            text = self._text(file).read(MAX_JSON_BYTES + 1)
        if self._checked(text) > MAX_JSON_BYTES:
            raise too_large
        rows = _parse_json(text)
        if isinstance(rows, dict):
            wrapped = [value for name, value in _named(rows).items() if name in _WRAPPERS]
            rows = wrapped[0] if wrapped and isinstance(wrapped[0], list) else [rows]
        for self.row, row in enumerate(rows if isinstance(rows, list) else [rows], 1):
            yield row

    def _find_header(self, lines: list[str]) -> tuple[int, str]:
        """The row, and the delimiter, that show the most expected column names."""

        def names_found(line: str, delimiter: str) -> int:
            cells = next(csv.reader([line], delimiter=delimiter), [])
            return len({column_name(cell) for cell in cells}.intersection(self.header_names))

        usual_first = "\t,;|" if self.suffix == ".tsv" else ",;\t|"
        options = [(at, delimiter) for at in range(len(lines)) for delimiter in usual_first]
        best = max(
            options, key=lambda option: names_found(lines[option[0]], option[1]), default=None
        )
        if best is None or not names_found(lines[best[0]], best[1]):
            self.row = 1
            raise RowError(
                f"no header row has any of the columns {', '.join(sorted(self.header_names))}. "
                "Rename yours, or give their names under columns in the config"
            )
        return best

    def _table(self) -> Iterator[Row]:
        csv.field_size_limit(MAX_RECORD_BYTES)
        lines = self.lines()
        head = list(islice(lines, HEADER_SEARCH_ROWS))
        at, delimiter = self._find_header(head)
        table = csv.reader(
            chain(head[at:], lines), delimiter=delimiter, strict=True, skipinitialspace=True
        )
        header = [column_name(name) for name in next(table)]
        self.row = at + 1
        if twice := [name for name in header if name and header.count(name) > 1]:
            raise RowError(f"two columns are named {twice[0]}")
        while True:
            start = at + table.line_num + 1
            try:
                cells = next(table)
            except StopIteration:
                return
            except csv.Error as error:
                self.row = start
                raise RowError(
                    f"{error}. A cell that begins with a quote must end with one, "
                    "with any quotes inside it doubled"
                ) from None
            self.row = start
            if any(cell.strip() for cell in cells[len(header) :]):
                raise RowError(
                    f"{len(cells)} cells stand under {len(header)} column names. "
                    f"Put quotes round text that holds {delimiter!r}"
                )
            if any(cell.strip() for cell in cells) and list(map(column_name, cells)) != header:
                yield dict(zip(header, chain(cells, [""] * len(header)), strict=False))
            # `lines` counts on from here, and the head was read ahead of the parser.
            self.row = max(at + table.line_num, len(head))

    def _parquet(self) -> Iterator[Row]:
        import pyarrow as pa
        import pyarrow.parquet as pq

        try:
            file = pq.ParquetFile(self.path)
            count = file.num_row_groups
            first, last = (count * part // self.parts for part in (self.part, self.part + 1))
            self.row = sum(file.metadata.row_group(group).num_rows for group in range(first))
            for group in range(first, last):
                for batch in file.iter_batches(256, row_groups=[group]):
                    for row in batch.to_pylist():
                        self.row += 1
                        yield row
        except pa.ArrowInvalid as error:
            raise RowError(f"not a whole Parquet file: {error}") from None


_WRAPPERS = ("data", "questions", "documents", "rows")
