"""Find copies and near-copies among passages.

Two passages are near-copies when half of the smaller one's runs of four words are in the other.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firstdrop.ragged import Ints, Ragged, spans

RUN = 4
# A run's hash and its passage share one integer, because sorting values is far quicker than argsort.
_OWNER_BITS = np.uint64(22)
_OWNER = (np.uint64(1) << _OWNER_BITS) - np.uint64(1)
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def word_runs(word_lists: pl.Series) -> Ragged:
    """A hash for each run of words. A passage shorter than a run has one, of all its words."""
    words = Ragged.of(word_lists.list.eval(pl.element().hash()))
    counts = np.maximum(words.sizes - RUN + 1, 1)
    # Zeros after each passage keep runs from reaching into the next.
    starts = words.starts + RUN * np.arange(len(counts))
    spaced = np.zeros(len(words.values) + RUN * (len(counts) + 1), np.uint64)
    spaced[spans(starts, words.sizes)] = words.values
    hashes = spaced[:-RUN].copy()
    for shift in range(1, RUN):
        hashes *= _MULTIPLIER
        hashes += spaced[shift : shift - RUN]
    return Ragged(hashes & ~_OWNER, starts, counts)


@dataclass(frozen=True)
class RunIndex:
    """The distinct runs of some passages, sorted by hash. Passages are numbered as given."""

    hashes: NDArray[np.uint64]
    owners: NDArray[np.int64]
    sizes: Ints

    @classmethod
    def of(cls, runs: Ragged, rows: Ints) -> Self:
        tagged = runs.take(rows) | np.repeat(
            np.arange(len(rows), dtype=np.uint64), runs.sizes[rows]
        )
        tagged.sort()
        tagged = tagged[np.r_[True, tagged[1:] != tagged[:-1]][: len(tagged)]]
        owners = (tagged & _OWNER).view(np.int64)
        return cls(tagged & ~_OWNER, owners, np.bincount(owners, minlength=len(rows)))

    def _close(self, other: Self, mine: Ints, theirs: Ints) -> Ints:
        pairs, shared = np.unique(mine * len(other.sizes) + theirs, return_counts=True)
        mine, theirs = np.divmod(pairs, max(len(other.sizes), 1))
        close = 2 * shared >= np.minimum(self.sizes[mine], other.sizes[theirs])
        return np.column_stack([mine, theirs])[close]

    def copies_in(self, other: Self) -> Ints:
        """Each (passage here, passage there) that are near-copies."""
        if not len(other.hashes):
            return np.empty((0, 2), np.int64)
        first = np.searchsorted(other.hashes, self.hashes)
        found = np.flatnonzero(other.hashes.take(first, mode="clip") == self.hashes)
        first = first[found]
        counts = np.searchsorted(other.hashes, self.hashes[found], side="right") - first
        return self._close(
            other, np.repeat(self.owners[found], counts), other.owners[spans(first, counts)]
        )

    def repeats(self, valid: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Going through the valid passages in order, those that copy one that was kept."""
        later = np.flatnonzero(self.hashes[1:] == self.hashes[:-1]) + 1
        first = np.searchsorted(self.hashes, self.hashes[later])
        counts = later - first
        pairs = self._close(
            self, np.repeat(self.owners[later], counts), self.owners[spans(first, counts)]
        )
        kept = valid.copy()
        for passage, earlier in pairs.tolist():
            if kept[earlier]:
                kept[passage] = False
        return valid & ~kept
