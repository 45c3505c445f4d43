"""A user's own retriever, as a TREC run file."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from firstdrop.config.definitions import Source
from firstdrop.config.sources import local_path
from firstdrop.data.corpus import PART_SHIFT
from firstdrop.data.records import Reader, RowError
from firstdrop.errors import FirstdropError
from firstdrop.pools.indexes import Hits

SCHEMA = {
    "question_id": pl.String,
    "name": pl.String,
    "rank": pl.Int64,
    "score": pl.Float64,
    "row": pl.Int64,
}


def _entries(reader: Reader) -> Iterator[tuple[str, str, int, float, int]]:
    try:
        for line in reader.lines():
            if not (cells := line.split()) or line.lstrip().startswith("#"):
                continue
            try:
                # A document's id may be a file name with spaces in it.
                question_id, _, first, *rest, rank, score, _ = cells
                if not math.isfinite(float(score)):
                    raise ValueError(score)
                yield question_id, " ".join([first, *rest]), int(rank), float(score), reader.row
            except ValueError:
                raise RowError("expected: question-id Q0 document-id rank score run-name") from None
    except RowError as error:
        raise reader.error(error) from None


class TrecRun:
    """A hit names a passage, or a document and so all its passages."""

    def __init__(
        self, source: Source, document_files: Sequence[str], passage_files: Sequence[str]
    ) -> None:
        reader = Reader(local_path(source), source.encoding)
        run = pl.DataFrame(_entries(reader), schema=SCHEMA, orient="row")
        if run.is_empty():
            raise FirstdropError(f"{reader.path} holds no hits.")
        rises = pl.col("score").diff().over("question_id") > 0
        if len(backwards := run.sort("rank", "score", descending=[False, True]).filter(rises)):
            raise reader.error(
                "this hit has a higher score than one that is ranked before it. "
                "Scores must fall as ranks rise, so negate distances",
                backwards["row"][0],
            )
        names = run["name"].unique().implode()
        places = pl.concat(
            pl.scan_parquet(file)
            .with_row_index("address")
            .select(pl.col("address").cast(pl.Int64) + (part << PART_SHIFT), name=column)
            .filter(pl.col("name").is_in(names))
            .collect()
            for part, file in enumerate(passage_files)
            for column in ("id", "document")
        )
        # A document that was too short to give a passage is no mistake.
        documents = (
            pl.scan_parquet(list(document_files))
            .select(name="id")
            .filter(pl.col("name").is_in(names))
        )
        unknown = run.join(places, on="name", how="anti").join(
            documents.collect(), on="name", how="anti"
        )
        if len(unknown):
            _, name, _, _, row = unknown.sort("row").row(0)
            raise reader.error(f"the id {name!r} is not in the corpus", row)
        hits = (
            run.join(places, on="name")
            .group_by("question_id", "address")
            .agg(pl.col("score").max())
        )
        self.hits = hits.partition_by("question_id", as_dict=True)

    def search(self, question_id: str, terms: Sequence[str], limit: int) -> Hits:
        if (hits := self.hits.get((question_id,))) is None:
            return Hits(np.empty(0, np.int64), np.empty(0), True)
        return Hits(hits["address"].to_numpy(), hits["score"].to_numpy(), True)
