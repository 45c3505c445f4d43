"""Find copies and near-copies among passages.

Two passages are near-copies when half of the smaller one's runs of four words are in the other.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from firstdrop.ragged import Ints, Ragged, spans

RUN = 4
BLOCK = 1024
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


def _incidence(rows: Ints, columns: Ints, shape: tuple[int, int]) -> csr_array:
    return csr_array((np.ones(len(rows), np.int32), (rows, columns)), shape)


def _close(shared_runs: csr_array, row_sizes: Ints, column_sizes: Ints) -> Ints:
    """The (row, column) pairs that are near-copies, in order."""
    shared = shared_runs.tocoo()
    close = 2 * shared.data >= np.minimum(row_sizes[shared.row], column_sizes[shared.col])
    rows, columns = shared.row[close], shared.col[close]
    return np.column_stack([rows, columns])[np.lexsort((columns, rows))].astype(np.int64)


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

    def copies_in(self, other: Self) -> Ints:
        """Each (passage here, passage there) that are near-copies."""
        if not len(other.hashes):
            return np.empty((0, 2), np.int64)
        first = np.searchsorted(other.hashes, self.hashes)
        found = np.flatnonzero(other.hashes.take(first, mode="clip") == self.hashes)
        first, runs = np.unique(first[found], return_inverse=True)
        counts = np.searchsorted(other.hashes, other.hashes[first], side="right") - first
        mine = _incidence(self.owners[found], runs, (len(self.sizes), len(first)))
        theirs = _incidence(
            np.repeat(np.arange(len(first)), counts),
            other.owners[spans(first, counts)],
            (len(first), len(other.sizes)),
        )
        return _close(mine @ theirs, self.sizes, other.sizes)

    def repeats(self, valid: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Going through the valid passages in order, those that copy one that was kept."""
        is_first = np.diff(self.hashes, prepend=~self.hashes[:1]) != 0
        shared = ~(is_first & np.roll(is_first, -1))
        runs = np.cumsum(is_first[shared])
        holds = _incidence(self.owners[shared], runs, (len(valid), runs.max(initial=0) + 1))
        kept = valid.copy()
        # Boilerplate makes every pair overlap, so only a block's pairs are held at once.
        for start in range(0, len(valid), BLOCK):
            block, earlier = slice(start, start + BLOCK), np.flatnonzero(kept[: start + BLOCK])
            pairs = _close(holds[block] @ holds[earlier].T, self.sizes[block], self.sizes[earlier])
            later, first = pairs[:, 0] + start, earlier[pairs[:, 1]]
            for passage, original in np.c_[later, first][first < later].tolist():
                if kept[original]:
                    kept[passage] = False
        return valid & ~kept
