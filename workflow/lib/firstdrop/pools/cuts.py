"""The forms in which a passage can be shown: whole, or up to the end of a sentence or line."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firstdrop.data.sentences import ABBREVIATION, ENDS_SENTENCE
from firstdrop.hashing import priorities
from firstdrop.pools.cues import Looks
from firstdrop.pools.pool import Pool
from firstdrop.ragged import Bools, Ints, spans

# A passage is not cut back to its last full stop if that leaves less than this share of it.
LEAST_KEPT = 0.5


def mid_sentence_share(golds: pl.Series) -> float:
    """The share of these texts that end in mid-sentence.

    It is rounded to a quarter, so that a few more questions in a file change no prompt.
    """
    return round(4 * (~golds.str.contains(ENDS_SENTENCE)).sum() / len(golds)) / 4


class Cuts(NamedTuple):
    """Forms of some passages, sorted by passage and then by size, so each one's last is whole."""

    owners: Ints  # which of the passages
    rows: Ints  # of the pool
    words: Ints
    sizes: Ints
    ends_sentence: Bools
    is_whole: Bools
    is_rough: Bools  # at a word that ends neither a sentence nor a line

    def where(self, kept: Bools | Ints) -> Cuts:
        return Cuts._make(column[kept] for column in self)

    def longest(self) -> Ints:
        """Where each passage's longest form is."""
        return np.flatnonzero(np.diff(self.owners, append=-1))


class Cutter:
    """Finds a pool's cuts. `word_sizes` has the size of each word of its vocabulary."""

    def __init__(self, pool: Pool, word_sizes: Ints) -> None:
        self.pool, self.word_sizes = pool, word_sizes
        # What a word adds to its size by coming last: the format's closing, or a stop's text.
        self.last_extra = word_sizes[pool.last_forms] - word_sizes
        self.closing_sizes = pool.closings.sums(word_sizes)
        self.is_stop = pool.entries["stop"].is_not_null().to_numpy()
        word = pool.entries["stop"].fill_null(pool.vocabulary).str
        self.has_mark = word.contains(ENDS_SENTENCE).to_numpy()
        self.can_end_sentence = self.has_mark & ~word.contains(ABBREVIATION).to_numpy()
        self.is_small = word.contains(r"^ \p{Ll}").to_numpy()
        self.has_capital = word.contains(r"\p{Lu}").to_numpy()
        self.has_break = word.contains("\n", literal=True).to_numpy()
        passages = pool.passages("key", "has_title", "has_lines", "ends_laid_out")
        self.keys: NDArray[np.uint64] = passages["key"].to_numpy()
        self.has_title = passages["has_title"].to_numpy()
        self.has_lines = passages["has_lines"].to_numpy()
        self.ends_laid_out = passages["ends_laid_out"].to_numpy()

    def sizes(self, rows: Ints) -> Ints:
        """Of whole passages, as they are shown."""
        counts = self.pool.words.sizes[rows]
        words, ends = self.pool.words.take(rows), np.cumsum(counts)
        sizes = np.add.reduceat(self.word_sizes[words], ends - counts)
        return np.asarray(sizes + self.last_extra[words[ends - 1]] + self.closing_sizes[rows])

    def ends_sentence(self, rows: Ints, counts: Ints | None = None) -> Bools:
        words = self.pool.words
        last = words.starts[rows] + (words.sizes[rows] if counts is None else counts) - 1
        return np.asarray(self.has_mark[words.values[last]])

    def looks(self, rows: Ints, counts: Ints, sizes: Ints, is_gold: Bools) -> Looks:
        """Of these passages' first `counts` words, which take `sizes` tokens."""
        words, has_lines = self.pool.words, self.has_lines[rows]
        for at in np.flatnonzero(has_lines).tolist():
            # The first word of the text may hold the format's own line breaks.
            text = words[rows[at]][self.pool.openings[rows[at]] + 1 : counts[at]]
            has_lines[at] = counts[at] == words.sizes[rows[at]] or self.has_break[text].any()
        ends_sentence = self.ends_sentence(rows, counts)
        return Looks(ends_sentence, self.has_title[rows], has_lines, sizes, is_gold)

    def cuts(self, rows: Ints, rough: bool = False) -> Cuts:
        """Each passage at its stops, and whole. With `rough`, also at each other word.

        A passage of one line has no stops for most sentences. Their ends are found here, as
        `sentences.sentences` finds them, but for many passages at once.
        """
        counts, openings = self.pool.words.sizes[rows], self.pool.openings[rows]
        words = self.pool.words.take(rows)
        lasts = np.cumsum(counts) - 1
        firsts = lasts + 1 - counts
        in_text = np.ones(len(words), np.bool_)
        in_text[spans(firsts, openings)] = False
        has_capitals = np.logical_or.reduceat(self.has_capital[words] & in_text, firsts)

        can_end = in_text if rough else (self.can_end_sentence | self.is_stop)[words] & in_text
        can_end[lasts] = True
        at = np.flatnonzero(can_end)
        owners, ending = np.searchsorted(lasts, at), words[at]
        is_whole = at == lasts[owners]
        runs_on = self.is_small[words.take(at + 1, mode="clip")] & has_capitals[owners]
        ends_sentence = self.can_end_sentence[ending] & ~runs_on & ~self.has_lines[rows[owners]]
        so_far = np.cumsum(self.word_sizes[words])
        before = so_far[firsts] - self.word_sizes[words[firsts]] - self.closing_sizes[rows]
        cuts = Cuts(
            owners,
            rows[owners],
            at + 1 - firsts[owners],
            so_far[at] - before[owners] + self.last_extra[ending],
            self.has_mark[ending],
            is_whole,
            is_rough=~(is_whole | ends_sentence | self.is_stop[ending]),
        )
        # A word's beginning can take more tokens than the whole word.
        order = np.lexsort((cuts.sizes, is_whole, owners))
        return cuts.where(order if rough else order[~cuts.is_rough[order]])

    def forms_of_hits(self, hits: Ints, gold: Ints, counted: int, seed: int) -> Cuts:
        """The forms in which a question's hits may be shown."""
        cuts = self.cuts(hits)
        if not self.pool.summary["cut"]:
            return cuts.where(cuts.is_whole)
        return self._ending_like_golds(cuts, hits, gold, counted, seed)

    def _ending_like_golds(
        self, cuts: Cuts, hits: Ints, gold: Ints, counted: int, seed: int
    ) -> Cuts:
        """The hits' cuts, less the whole forms that would make a mid-sentence ending too common.

        Of the first `counted` hits, as many keep such an ending as the data set's golds have it.
        Where next to no gold has one, a question whose gold does keeps them all. Code, a table or a
        list at a passage's end is its content, and stays.
        """
        share = self.pool.summary["golds_in_mid_sentence"] or ~self.ends_sentence(gold).all()
        whole = cuts.longest()
        in_mid_sentence = ~cuts.ends_sentence[whole]
        chance_to_stay = share / max(in_mid_sentence[:counted].mean(), 1 / counted)
        stays = priorities(seed, self.keys[hits]) / 2.0**64 < chance_to_stay
        can_be_cut = ~cuts.is_whole[whole - 1] & (
            cuts.sizes[whole - 1] >= LEAST_KEPT * cuts.sizes[whole]
        )
        can_be_cut &= cuts.ends_sentence[whole - 1] & ~self.ends_laid_out[hits]
        kept = np.ones(len(cuts.owners), np.bool_)
        kept[whole[in_mid_sentence & can_be_cut & ~stays]] = False
        return cuts.where(kept)
