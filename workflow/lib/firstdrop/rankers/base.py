"""What a ranker is."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from firstdrop import paths
from firstdrop.config.definitions import Source
from firstdrop.config.schema import Estimate
from firstdrop.config.sources import Corpus
from firstdrop.engines.model import Model
from firstdrop.settings import Section

if TYPE_CHECKING:
    import polars as pl

# A question and a passage's text.
Pair = tuple[str, str]


class Scores(NamedTuple):
    """A score for each pair. Higher is more relevant."""

    values: NDArray[np.float64]
    is_cut: NDArray[np.bool_]  # It was past the ranker's window, so only its beginning was read.


class Hits(NamedTuple):
    """One question's passages, in any order. An address is a part << 32, plus a row of its file."""

    addresses: NDArray[np.int64]
    scores: NDArray[np.float64]
    exhausted: bool  # The ranker has no more.
    # The ranker's own order, if it gives one. The passages of a document that it names share a
    # rank, and are listed most relevant first.
    ranks: NDArray[np.int64] | None = None


def band_ends(depth: int, limit: int) -> list[int]:
    """The last rank of each band of hits that a reranker reorders, in a search for `limit`."""
    ends = [depth]
    # A search may stop one short of its limit, and here one more would double the work.
    while ends[-1] < limit - 1:
        ends.append(2 * ends[-1])
    return ends


class Searcher(Protocol):
    def search(self, questions: pl.DataFrame, limit: int) -> list[Hits]:
        """About `limit` of the best hits for each row's `question_id` and `question`.

        Hits with equal scores come all or not at all, so that a deeper search only adds to them.
        """


class CorpusFiles(Protocol):
    @property
    def document_files(self) -> Sequence[str]: ...

    @property
    def passage_files(self) -> Sequence[str]:
        """One for each part. `data.corpus.stream_passages` reads their titles and texts."""


class Ranker(Section):
    """Its fields are all its settings. Heavy imports belong in its methods."""

    has_index: ClassVar[bool] = True
    # Whether each part of the corpus is indexed in a job of its own. The index is then a folder.
    has_parts: ClassVar[bool] = False
    # For the job that makes the index.
    memory_mb: ClassVar[int] = 16000
    # Whether it can score any text, and not only search a corpus.
    can_score: ClassVar[bool] = False

    name: str

    @property
    def source(self) -> Source | None:
        """A file of the user's that it reads."""
        return None

    @property
    def models(self) -> dict[str, Model]:
        """The models that it runs, by their rankers' names."""
        return {}

    @property
    def inputs(self) -> list[str]:
        """The results that a job needs in order to run its models."""
        return [paths.ranker(name) for name, model in self.models.items() if model.has_weights]

    def score(self, pairs: Sequence[Pair]) -> Scores:
        raise NotImplementedError

    def score_each(self, contexts: Sequence[tuple[str, Sequence[str]]]) -> list[Scores]:
        """The scores of each question's own passages. One call for many is quicker than many."""
        values, is_cut = self.score([(asked, text) for asked, texts in contexts for text in texts])
        edges = np.cumsum([0, *(len(texts) for _, texts in contexts)])
        return [Scores(values[start:end], is_cut[start:end]) for start, end in pairwise(edges)]

    def minutes(self, rates: Estimate, pairs: float, tokens: float, gpus: int = 0) -> float:
        """The time that it takes to score `pairs` of `tokens` each."""
        return 0

    def dollars(self, pairs: float, tokens: float) -> float:
        return 0

    def index_file(self, corpus: str) -> str | None:
        """The index that it searches."""
        return paths.index(corpus, self.name) if self.has_index else None

    def search_inputs(self, corpus: Corpus) -> list[str]:
        """The results that a job needs in order to search."""
        index = filter(None, [self.index_file(corpus.name)])
        return [*index, *self.inputs, *corpus.document_files, *corpus.passage_files]

    def searcher(self, corpus: Corpus) -> Searcher:
        return self.open(Path(self.index_file(corpus.name) or ""), corpus)

    def index_part(self, passage_file: str, part: int, folder: Path) -> None:
        raise NotImplementedError

    def index(self, files: Sequence[str], target: Path) -> None:
        """`files` are the corpus's passage files, or with `has_parts`, the parts' folders."""
        raise NotImplementedError

    def open(self, index: Path, corpus: CorpusFiles) -> Searcher:
        raise NotImplementedError
