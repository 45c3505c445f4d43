"""Find copies and near-copies among passages.

Two passages are near-copies when half of the smaller one's runs of four words are in the other.

Pages made from one template all share runs, so comparing every pair that shares one takes quadratic
time. Two things avoid that, and neither changes the result. A passage seeks copies only through its
rarer runs. And where many pairs are copies, a passage is set aside at the first that is found.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from firstdrop.ragged import Ints, Ragged, spans

RUN = 4
# Passages are compared in one step if that takes at most this many matches of runs, or this many
# for each run that they hold. Otherwise they are halved.
MATCHES_AT_ONCE = 500_000
MATCHES_PER_RUN = 16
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


def _rows_of_entries(matrix: csr_array) -> Ints:
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def _holders(matrix: csr_array) -> Ints:
    """How many passages have each run."""
    return np.bincount(matrix.indices, minlength=matrix.shape[1])


@dataclass(frozen=True)
class _Passages:
    """A row for each passage, and a column for each run that passages share."""

    runs: csr_array
    probes: csr_array  # The rarer runs. A near-copy that is no shorter has at least one of them.
    sizes: Ints  # Counts all of a passage's runs, shared or not.

    @classmethod
    def of(cls, runs: csr_array, sizes: Ints, holders: Ints) -> Self:
        """Probes are the runs that are at most twice as common as the passage's middle run.

        That leaves out under half of its runs, which are too few to make a near-copy. A passage
        that shares under half of its runs with all others together needs no probes.
        """
        halves = (sizes + 1) // 2
        rows = _rows_of_entries(runs)
        can_copy = np.diff(runs.indptr) >= halves
        rows, columns = rows[can_copy[rows]], runs.indices[can_copy[rows]]
        commonness = holders[columns]
        ascending = commonness[np.lexsort((commonness, rows))]
        middle = ascending[np.cumsum(np.bincount(rows, minlength=len(sizes)))[rows] - halves[rows]]
        is_probe = commonness <= 2 * middle
        return cls(runs, _incidence(rows[is_probe], columns[is_probe], runs.shape), sizes)

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, rows: Ints) -> Self:
        return type(self)(self.runs[rows], self.probes[rows], self.sizes[rows])

    def is_quick_to_compare(self, other: Self) -> bool:
        matches = _holders(self.probes) @ _holders(other.runs)
        matches += _holders(self.runs) @ _holders(other.probes)
        runs = self.runs.nnz + other.runs.nnz
        return bool(matches <= max(MATCHES_AT_ONCE, MATCHES_PER_RUN * runs))

    def half_within(self, other: Self) -> Ints:
        """Each (row here, row there) where the one here is no longer, and half of it is there."""
        if not self.probes.nnz:
            return np.empty((0, 2), np.int64)
        found = (self.probes @ other.runs.T).tocoo()
        halves = (self.sizes + 1) // 2
        unprobed = np.diff(self.runs.indptr) - np.diff(self.probes.indptr)
        is_possible = found.data >= (halves - unprobed)[found.row]
        here, there, shared = (part[is_possible] for part in (found.row, found.col, found.data))
        is_shorter = self.sizes[here] <= other.sizes[there]
        unsure = np.flatnonzero(is_shorter & (shared < halves[here]))
        for some in np.array_split(unsure, len(unsure) // 50_000 + 1):
            shared[some] = (self.runs[here[some]] * other.runs[there[some]]).sum(axis=1)
        is_copy = is_shorter & (shared >= halves[here])
        return np.column_stack([here[is_copy], there[is_copy]])

    def copies_in(self, other: Self) -> Ints:
        """Each (row here, row there) that are near-copies, in order."""
        pairs = np.concatenate([self.half_within(other), other.half_within(self)[:, ::-1]])
        numbers = np.unique(pairs[:, 0].astype(np.int64) * len(other) + pairs[:, 1])
        return np.column_stack(np.divmod(numbers, len(other)))


def _copy_any(passages: _Passages, originals: _Passages) -> NDArray[np.bool_]:
    """Which passages are near-copies of any of the originals."""
    if len(originals) <= 1 or passages.is_quick_to_compare(originals):
        return np.bincount(passages.copies_in(originals)[:, 0], minlength=len(passages)) > 0
    # Every other one, since pages of one template often stand together.
    even, odd = (originals[np.arange(start, len(originals), 2)] for start in (0, 1))
    found = _copy_any(passages, even)
    rest = np.flatnonzero(~found)
    found[rest] = _copy_any(passages[rest], odd)
    return found


def _originals(passages: _Passages) -> Ints:
    """Going through the passages in order, the rows that copy none that was kept before them."""
    if len(passages) <= 1 or passages.is_quick_to_compare(passages):
        pairs = np.sort(passages.half_within(passages))
        pairs = pairs[pairs[:, 0] != pairs[:, 1]]
        kept = np.ones(len(passages), np.bool_)
        for earlier, later in pairs[np.argsort(pairs[:, 0])].tolist():
            if kept[earlier]:
                kept[later] = False
        return np.flatnonzero(kept)
    first, second = np.array_split(np.arange(len(passages)), 2)
    first = first[_originals(passages[first])]
    second = second[~_copy_any(passages[second], passages[first])]
    return np.concatenate([first, second[_originals(passages[second])]])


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
            other.owners[spans(first, counts)],
            np.repeat(np.arange(len(first)), counts),
            (len(other.sizes), len(first)),
        )
        here = _Passages.of(mine, self.sizes, _holders(theirs))
        return here.copies_in(_Passages.of(theirs, other.sizes, _holders(mine)))

    def repeats(self, rows: Ints) -> Ints:
        """Going through `rows` in their order, those that copy one that was kept."""
        is_first = np.diff(self.hashes, prepend=~self.hashes[:1]) != 0
        shared = ~(is_first & np.roll(is_first, -1))
        columns = np.cumsum(is_first[shared])
        shape = (len(self.sizes), int(columns.max(initial=0)) + 1)
        runs = _incidence(self.owners[shared], columns, shape)[rows]
        return np.delete(rows, _originals(_Passages.of(runs, self.sizes[rows], _holders(runs))))
