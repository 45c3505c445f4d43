"""A corpus's vectors on disk, and exact search through them.

The vectors lie in the store, in a file for each sheet of neighbouring passages. An index lists
those files, each with the address of its first passage.
"""

import json
import os
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firstdrop import store
from firstdrop.data.corpus import PART_SHIFT, stream_passages
from firstdrop.hashing import digest, key_of
from firstdrop.jobs import Progress
from firstdrop.rankers.base import Hits
from firstdrop.rankers.bm25 import whole_ties
from firstdrop.rankers.encoders import embed
from firstdrop.rankers.ranking import passage_text
from firstdrop.rankers.stored import report_cut

if TYPE_CHECKING:
    from firstdrop.rankers.embedding import Embedding

MEAN_SHEET, LARGEST_SHEET = 1024, 4096
# Scores that are held before all but each question's best are dropped.
SCORES_AT_ONCE = 4_000_000
# Far below a vector's own precision, and far above that of sums in another order.
DECIMALS = 10


def _sheets(passage_file: str) -> Iterator[list[str]]:
    """The texts decide where a sheet ends, so that a changed document changes only its own."""
    sheet: list[str] = []
    for batch in stream_passages(passage_file):
        for title, text in batch.select("title", "text").iter_rows():
            sheet.append(passage_text(title, text))
            if key_of(sheet[-1]) % MEAN_SHEET == 0 or len(sheet) == LARGEST_SHEET:
                yield sheet
                sheet = []
    if sheet:
        yield sheet


def _save(vectors: NDArray[np.float32], target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    unfinished = target.with_name(f".{uuid.uuid4().hex}")
    with unfinished.open("wb") as file:
        np.save(file, vectors)
        file.flush()
        os.fsync(file.fileno())
    unfinished.replace(target)


def write_list(sheets: list[tuple[int, str]], folder: Path) -> None:
    """Named by its contents, because a receipt knows a folder by its files' names and sizes."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{digest(sheets)}.json").write_text(json.dumps(sheets))


def _read_list(folder: Path) -> list[tuple[int, str]]:
    (file,) = folder.glob("*.json")
    return [(address, sheet) for address, sheet in json.loads(file.read_text())]


def embed_part(ranker: Embedding, passage_file: str, part: int, folder: Path) -> None:
    shelf = ranker.shelf("sheets")
    sheets = [(digest(texts), len(texts)) for texts in _sheets(passage_file)]
    records = shelf.read([key for key, _ in sheets])
    total = sum(size for _, size in sheets)
    missing = sum(size for key, size in sheets if key not in records)
    progress = Progress(f"Passages embedded by {ranker.name}", missing)
    address, listed = part << PART_SHIFT, []
    for (key, size), texts in zip(sheets, _sheets(passage_file), strict=True):
        file = shelf.folder / f"{key}.npy"
        if key not in records or not file.exists() or file.stat().st_size != records[key]["bytes"]:
            vectors, cut = [], 0
            for some, is_cut in embed(ranker.name, ranker.entry, texts, are_questions=False):
                vectors.append(some)
                cut += int(is_cut.sum())
                progress.advance(len(some))
            _save(np.concatenate(vectors), file)
            records[key] = {"cut": cut, "bytes": file.stat().st_size}
            shelf.append([(key, records[key])])
        store.files_read[str(file)] = records[key]["bytes"]
        listed.append((address, str(file)))
        address += size
    write_list(listed, folder)
    report_cut(ranker.name, sum(records[key]["cut"] for key, _ in sheets), total)


def join_parts(parts: Sequence[Path], folder: Path) -> None:
    write_list([sheet for part in parts for sheet in _read_list(part)], folder)


def nearest(
    asked: NDArray[np.float32], sheets: Iterable[tuple[int, NDArray[np.float32]]], limit: int
) -> list[Hits]:
    """Each question's best hits, among sheets of vectors that each come with their first address."""
    questions = asked.astype(np.float64)
    scores = [np.empty((len(asked), 0))]
    addresses = [np.empty((len(asked), 0), np.int64)]

    def keep_best() -> None:
        scores[:], addresses[:] = [np.hstack(scores)], [np.hstack(addresses)]
        if scores[0].shape[1] > limit:
            best = np.argpartition(scores[0], -limit, axis=1)[:, -limit:]
            scores[0] = np.take_along_axis(scores[0], best, axis=1)
            addresses[0] = np.take_along_axis(addresses[0], best, axis=1)

    for first, vectors in sheets:
        scores.append(questions @ vectors.T.astype(np.float64))
        addresses.append(np.broadcast_to(first + np.arange(len(vectors)), scores[-1].shape))
        if sum(held.size for held in scores[1:]) > SCORES_AT_ONCE:
            keep_best()
    keep_best()
    return [whole_ties(*row, limit, DECIMALS) for row in zip(addresses[0], scores[0], strict=True)]


class DenseIndex:
    def __init__(self, folder: Path, embed: Callable[[list[str]], NDArray[np.float32]]) -> None:
        self.sheets = _read_list(folder)
        self.embed = embed

    def search(self, questions: pl.DataFrame, limit: int) -> list[Hits]:
        if questions.is_empty():
            return []
        sheets = ((address, np.load(file)) for address, file in self.sheets)
        return nearest(self.embed(questions["question"].to_list()), sheets, limit)
