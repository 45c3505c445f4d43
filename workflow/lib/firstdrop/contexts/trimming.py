"""Cut passages at word ends, so that together they come to a given number of tokens."""

from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from firstdrop.contexts.tokens import TokenizedPool
from firstdrop.ragged import Ints

MIN_TEXT_WORDS = 3

Table = NDArray[np.int32]


class CannotFill(Exception):
    """The message is the cause that is counted."""


class Cutter:
    """Knows at which token counts a passage can end."""

    def __init__(self, tokens: TokenizedPool, openings: Ints) -> None:
        self.words = tokens.pool.words
        self.word_sizes = tokens.word_ids.list.len().to_numpy().astype(np.int32)
        self.openings = openings

    def _ends(self, rows: Ints) -> tuple[Ints, Ints, Ints]:
        """For each word of each passage: the passage, and its words and tokens so far."""
        counts = self.words.sizes[rows]
        firsts = np.cumsum(counts) - counts
        sizes = self.word_sizes[self.words.take(rows)]
        ends = np.cumsum(sizes)
        owners = np.repeat(np.arange(len(rows)), counts)
        return (
            owners,
            np.arange(1, len(ends) + 1) - firsts[owners],
            ends - (ends - sizes)[firsts][owners],
        )

    def sizes(self, rows: Ints) -> Ints:
        counts = self.words.sizes[rows]
        return np.add.reduceat(self.word_sizes[self.words.take(rows)], np.cumsum(counts) - counts)

    def table(self, rows: Ints, largest: int) -> Table:
        """[size, passage]: the words to keep for exactly that many tokens, or 0 if none end there."""
        owners, words, tokens = self._ends(rows)
        fewest = np.minimum(self.openings[rows] + MIN_TEXT_WORDS, self.words.sizes[rows])
        allowed = (tokens <= largest) & (words >= fewest[owners])
        table = np.zeros((largest + 1, len(rows)), np.int32)
        table[tokens[allowed], owners[allowed]] = words[allowed]
        return table


def _cap_evenly(fits: Ints, room: int, smallest: float) -> Ints:
    """Cap all passages alike, then hand out what is left. `fits[cap]` are their sizes under a cap."""
    totals = fits.sum(axis=1)
    cap = int(np.searchsorted(totals, room, side="right")) - 1
    sizes: Ints = fits[cap].copy()
    if cap < 0 or (sizes < np.minimum(fits[-1], smallest)).any():
        raise CannotFill("the gold leaves too little room")
    spare = room - int(totals[cap])
    for larger in fits[cap + 1 :]:
        if not spare:
            break
        gains = larger - sizes
        for slot in np.flatnonzero((gains > 0) & (gains <= spare)).tolist():
            if gains[slot] <= spare:
                spare -= int(gains[slot])
                sizes[slot] = larger[slot]
    return sizes


def trim(fits: Ints, room: int, smallest: float, allowance: float) -> Ints:
    """Sizes that fall short of `room` by at most `allowance`."""
    sizes = _cap_evenly(fits, room, smallest)
    # In a short prompt, every passage's next word may be too long for the gap. One of them then
    # takes it, and the others give way.
    for slot in range(len(sizes)):
        if room - sizes.sum() <= allowance:
            break
        if len(longer := fits[fits[:, slot] > sizes[slot], slot]):
            pinned = fits.copy()
            pinned[:, slot] = longer[0]
            with suppress(CannotFill):
                sizes = max(sizes, _cap_evenly(pinned, room, smallest), key=np.sum)
    if room - sizes.sum() > allowance:
        raise CannotFill("no word ends near enough to the length")
    return sizes
