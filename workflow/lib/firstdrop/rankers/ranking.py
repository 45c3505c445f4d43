"""A ranker's first hits in its own order, and a search that reorders them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from firstdrop.config.sources import Corpus
from firstdrop.data.corpus import fetch_passages
from firstdrop.rankers.base import Hits, Ranker, Searcher, band_ends

# Bounds the passages that are in memory at once.
HITS_AT_ONCE = 400_000


def passage_text(title: str, text: str) -> str:
    """A corpus's passage, as a ranker's model reads it."""
    return f"{title}: {text}" if title else text


def _enough(searcher: Searcher, questions: pl.DataFrame, count: int, limit: int) -> list[Hits]:
    """A search leaves out a tie at its limit, so it may have to go deeper."""
    batches = questions.iter_slices(max(1, HITS_AT_ONCE // limit))
    found = [hits for batch in batches for hits in searcher.search(batch, limit)]
    short = [at for at, hits in enumerate(found) if len(hits.scores) < count and not hits.exhausted]
    if short:
        deeper = _enough(searcher, questions[short], count, 4 * limit)
        for at, hits in zip(short, deeper, strict=True):
            found[at] = hits
    return found


def first_hits(
    searcher: Searcher, passage_files: Sequence[str], questions: pl.DataFrame, count: int
) -> pl.DataFrame:
    """Each question's first `count` passages, with its `row` in `questions`. Ties go by id."""
    found = _enough(searcher, questions, count, count + 1)
    is_ranked = any(hits.ranks is not None for hits in found)
    orders = [-hits.scores if hits.ranks is None else hits.ranks for hits in found]
    hits = pl.DataFrame(
        {
            "row": np.repeat(np.arange(len(found)), [len(hits.scores) for hits in found]),
            "order": np.concatenate([np.empty(0), *orders]),
            "score": np.concatenate([np.empty(0), *(hits.scores for hits in found)]),
            "address": np.concatenate([np.empty(0, np.int64), *(h.addresses for h in found)]),
        }
    ).filter(pl.col("order").rank("min").over("row") <= count)
    passages = fetch_passages(passage_files, hits["address"].to_numpy())
    return (
        hits.join(passages, on="address", maintain_order="left")
        .sort("row", "order", *([] if is_ranked else ["id"]), maintain_order=True)
        .with_columns(rank=pl.int_range(1, pl.len() + 1).over("row"))
        .filter(pl.col("rank") <= count)
        .drop("order")
    )


def top_hits(ranker: Ranker, corpus: Corpus, questions: pl.DataFrame, count: int) -> pl.DataFrame:
    """Each question's first `count` passages, or all that the ranker has, with `rank` from 1."""
    hits = first_hits(ranker.searcher(corpus), corpus.passage_files, questions, count)
    question_ids = questions["question_id"].gather(hits["row"])
    return hits.select(question_ids, "rank", pl.exclude("row", "rank"))


@dataclass(frozen=True)
class Reordered:
    """Another searcher's hits, reordered in bands: the first `depth`, and then each doubling.

    No hit leaves its band, so a deeper search only adds to a shallower one.
    """

    ranker: Ranker
    over: Searcher
    passage_files: Sequence[str]
    depth: int

    def search(self, questions: pl.DataFrame, limit: int) -> list[Hits]:
        ends = band_ends(self.depth, limit)
        hits = first_hits(self.over, self.passage_files, questions, ends[-1])
        asked = questions["question"].gather(hits["row"])
        texts = map(passage_text, hits["title"], hits["text"], strict=True)
        scores = self.ranker.score(list(zip(asked, texts, strict=True))).values
        rows, addresses = hits["row"].to_numpy(), hits["address"].to_numpy()
        order = np.lexsort((-scores, np.searchsorted(ends, hits["rank"].to_numpy()), rows))
        each = np.split(order, np.searchsorted(rows, np.arange(1, len(questions))))
        return [
            Hits(addresses[own], scores[own], len(own) < ends[-1], np.arange(len(own)))
            for own in each[: len(questions)]
        ]
