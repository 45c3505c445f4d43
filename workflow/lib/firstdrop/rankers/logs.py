"""Match a retrieval log's rows to a data set's questions."""

from collections import defaultdict

import polars as pl

from firstdrop.config.definitions import Source
from firstdrop.config.sources import local_path
from firstdrop.data.lines import TextFile
from firstdrop.errors import FirstdropError
from firstdrop.rankers.log_rows import Logged, question_key, read_log

SCHEMA = {
    "question_id": pl.String,
    "name": pl.String,
    "title": pl.String,
    "text": pl.String,
    "is_bare": pl.Boolean,
    "row": pl.Int64,
}


class RetrievalLog:
    """A question is found by its words, and else by its id: many tools number their rows afresh."""

    def __init__(self, source: Source) -> None:
        self.file = TextFile(local_path(source), source.encoding)
        self.by_wording: dict[str, list[Logged]] = defaultdict(list)
        self.by_id: dict[str, list[Logged]] = defaultdict(list)
        rows = read_log(source)
        if not any(row.hits for row in rows):
            raise FirstdropError(f"{self.file.path} holds no hits.")
        for row in rows:
            self.by_wording[question_key(row.question)].append(row)
            self.by_id[row.id].append(row)

    def _only(self, rows: list[Logged]) -> Logged:
        for other in rows[1:]:
            if other.hits != rows[0].hits:
                raise self.file.error(
                    f"this question has other hits in row {rows[0].row}. Keep one of the two, and"
                    " give each retriever a file of its own",
                    other.row,
                )
        return rows[0]

    def rows_for(self, questions: pl.DataFrame) -> dict[str, Logged]:
        """By `question_id`, for the questions that it has."""
        worded = {
            id: self.by_wording.get(question_key(question) or question, [])
            for id, question in questions.select("question_id", "question").iter_rows()
        }
        same_ids = {id: [row for row in rows if row.id == id] for id, rows in worded.items()}
        ids_agree = all(same_ids[id] for id, rows in worded.items() if rows)
        found = {}
        for id, rows in worded.items():
            numbered = [row for row in self.by_id.get(id, []) if ids_agree or not row.question]
            if rows := same_ids[id] or rows or numbered:
                found[id] = self._only(rows)
        return found


def hits_table(rows: dict[str, Logged]) -> pl.DataFrame:
    """A row for each hit, best first."""
    hits = [(id, *hit, logged.row) for id, logged in rows.items() for hit in logged.hits]
    return pl.DataFrame(hits, schema=SCHEMA, orient="row")
