"""Read a built pool."""

import json
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from firstdrop import paths
from firstdrop.config.document_format import GAP, DocumentFormat
from firstdrop.ragged import Ints, Ragged, spans


@dataclass(frozen=True)
class Pool:
    """Each part is read when it is first used. A passage is named by its row."""

    folder: Path

    @classmethod
    def of(cls, dataset: str) -> Pool:
        return cls(paths.pool(dataset))

    def passages(self, *columns: str) -> pl.DataFrame:
        return pl.read_parquet(self.folder / "passages.parquet", columns=list(columns))

    def questions(self, *columns: str) -> pl.DataFrame:
        return pl.read_parquet(self.folder / "questions.parquet", columns=list(columns) or None)

    @cached_property
    def summary(self) -> dict[str, Any]:
        summary: dict[str, Any] = json.loads((self.folder / "summary.json").read_text())
        return summary

    @property
    def document(self) -> DocumentFormat:
        return DocumentFormat(self.summary["document"])

    @cached_property
    def entries(self) -> pl.DataFrame:
        """The vocabulary, with the columns that `display.number_words` gives it."""
        return pl.read_parquet(self.folder / "words.parquet")

    @cached_property
    def vocabulary(self) -> pl.Series:
        return self.entries["word"]

    @cached_property
    def last_forms(self) -> Ints:
        """For each word, the one that is shown in its place where a passage ends with it."""
        return self.entries["last"].to_numpy()

    @cached_property
    def words(self) -> Ragged:
        return Ragged.of(self.passages("words")["words"])

    @cached_property
    def openings(self) -> Ints:
        """How many of each passage's words come before its text."""
        return self.passages("opening")["opening"].to_numpy().astype(np.int64)

    @cached_property
    def labels(self) -> Ragged:
        """The words that a filler begins with under each passage's title."""
        return Ragged.of(self.passages("label")["label"])

    @cached_property
    def closings(self) -> Ragged:
        return Ragged.of(self.passages("closing")["closing"])

    @property
    def fillers(self) -> range:
        """The rows of the filler's versions, after the random sample's. Only the last has a title."""
        return range(*self.summary["filler_rows"])

    def filler_under(self, labels: Ints, versions: Ints) -> Ints:
        """Rows that stand for these versions of the filler under those passages' labels.

        There are too many such pairs to store, so they are numbered on from the pool's last row.
        """
        return len(self.openings) + labels * len(self.fillers) + versions - self.fillers.start

    def shown(self, rows: Ints, word_counts: Ints) -> tuple[Ints, Ints]:
        """The vocabulary's rows that these passages show, end to end, and where each passage ends."""
        words, labels, closings = self.words, self.labels, self.closings
        is_pair = rows >= len(self.openings)
        lenders, versions = np.divmod(rows - len(self.openings), len(self.fillers))
        lenders = np.where(is_pair, lenders, rows)
        texts = np.where(is_pair, self.fillers.start + versions, rows)
        lent, closing = labels.sizes[lenders] * is_pair, closings.sizes[lenders]
        ends = np.cumsum(word_counts + closing)
        lasts = ends - closing - 1
        # One run of words for each passage, over whose ends a lent label and the closing are laid.
        starts = words.starts[texts] + labels.sizes[texts] * is_pair - lent
        shown = words.values.take(spans(starts, word_counts + closing), mode="clip")
        shown[spans(lasts + 1 - word_counts, lent)] = labels.take(lenders, lent)
        shown[spans(lasts + 1, closing)] = closings.take(lenders)
        shown[lasts] = self.last_forms[shown[lasts]]
        return shown, ends

    def text(self, rows: Ints, word_counts: Ints) -> str:
        """These passages as a prompt shows them."""
        return str(self.vocabulary[self.shown(rows, word_counts)[0]].str.join("").item())

    def texts(self, rows: Ints, word_counts: Ints) -> list[str]:
        """Each of these passages as a prompt shows it, without the blank line before it."""
        shown, ends = self.shown(rows, word_counts)
        words = self.vocabulary[shown].to_list()
        bounds = pairwise([0, *ends.tolist()])
        return ["".join(words[start:end]).removeprefix(GAP) for start, end in bounds]
