"""The data behind the report's browser of questions."""

import json
import shlex
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import zip_longest
from typing import Any, NamedTuple

import polars as pl

from firstdrop import paths
from firstdrop.analysis.accuracy import dataset_label, length_label
from firstdrop.analysis.outcomes import PLACE
from firstdrop.config.schema import Flags
from firstdrop.pools.pool import Pool
from firstdrop.report.contents import HARD, Browsed, Contents, Part, Place
from firstdrop.report.curve import hard_among
from firstdrop.report.packing import packed
from firstdrop.report.replies import Passages, Question
from firstdrop.report.statements import Row
from firstdrop.report.subjects import flags_of
from firstdrop.report.wording import WEAK

# These keep the report of a grid like the paper's under 20 MB. The bytes are before packing.
MAX_REPLIES = 60_000
MAX_BYTES = 26_000_000
ABOUT = "^(question_id|question|answers|gold_text|answer_in_question)$"
REPLY = "^(question_id|prompt_hash|arm|level|variant|slots|hard_count|correct|finish_reason)$"


class Group(NamedTuple):
    """A model, data set and length, with its questions packed."""

    key: str
    label: str
    data: str


class Asked(NamedTuple):
    """A question's row of a cell's judgments."""

    part: Part
    cell: Browsed
    row: Row

    @property
    def is_all_hard(self) -> bool:
        """Such a prompt of the grid belongs to both mixes."""
        return HARD in self.cell.label and self.row["hard_count"] == self.row["slots"]

    def before(self, others: Sequence[Asked]) -> Asked | None:
        return next((a for a in others if a.cell.contexts == self.cell.contexts_before), None)

    def label(self, others: Sequence[Asked] = ()) -> str:
        if HARD not in self.cell.label:
            return self.cell.label
        source = self.before(others) or self
        mix = "" if source.is_all_hard else f", among {WEAK[source.row['arm']]}"
        return self.cell.label.replace(HARD, hard_among(source.row) + mix)

    def continues(self, other: Asked) -> bool:
        """Whether it lies on the other's curve, further along."""
        own, its = self.row, other.row
        is_on_curve = self.is_all_hard or all(own[key] == its[key] for key in ("arm", "variant"))
        return self.part is other.part and is_on_curve and own["level"] > its["level"]


def _in_order(asked: Sequence[Asked]) -> list[Asked]:
    """An experiment's prompts as it lists them, or by mix and proportion if it gives no labels."""
    if asked[0].cell.label != HARD:
        return list(asked)
    ordered = sorted(asked, key=lambda a: (a.is_all_hard, a.row["arm"], a.row["level"]))
    return list({each.label(): each for each in ordered}.values())


def _is_changed(asked: Asked, others: Sequence[Asked]) -> bool:
    """Whether its verdict differs from that before a defence, or from an earlier one of its curve."""
    before = asked.before(others)
    earlier = [before] if before else [other for other in others if asked.continues(other)]
    correct = asked.row["correct"]
    return correct is not None and any(other.row["correct"] is (not correct) for other in earlier)


class PlaceReader:
    """The first questions of one place's cells."""

    def __init__(self, cells: Sequence[tuple[Part, Browsed]], most: int) -> None:
        self.place, self.uses_pool = cells[0][1].place, cells[0][0].uses_pool
        text = pl.coalesce("answer", "reply").alias("text")
        judged = [pl.read_parquet(c.judgments, glob=False).select(REPLY, text) for _, c in cells]
        ids = pl.concat(rows["question_id"] for rows in judged).unique(maintain_order=True)
        self.total = len(ids)
        self._asked: dict[str, dict[str, list[Asked]]] = {id: {} for id in ids.head(most)}
        is_shown = pl.col("question_id").is_in(list(self._asked))
        for (part, cell), rows in zip(cells, judged, strict=True):
            for row in rows.filter(is_shown).to_dicts():
                by_part = self._asked[row["question_id"]]
                by_part.setdefault(part.name, []).append(Asked(part, cell, row))
        files = {file for _, c in cells for file in (c.contexts, c.contexts_before) if file}
        self._contexts = {
            file: pl.scan_parquet(file, glob=False).filter(is_shown).collect() for file in files
        }
        # What the page says of a prompt whatever its question: the experiment, label and cell.
        self.cells: dict[tuple[str, str, str], int] = {}

    def _passages(self, file: str, column: str, value: str) -> Passages:
        contexts = self._contexts[file]
        return Passages.of(contexts.row(contexts[column].to_list().index(value), named=True))

    def _add(self, question: Question, asked: Asked, others: Sequence[Asked]) -> None:
        part, cell, row = asked
        # A cell of budget mode has several prompts for one question.
        passages = self._passages(cell.contexts, "prompt_hash", row["prompt_hash"])
        file = cell.contexts_before
        before = self._passages(file, "question_id", row["question_id"]) if file else None
        said = part.about.question, asked.label(others), shlex.quote(cell.name)
        number = self.cells.setdefault(said, len(self.cells))
        question.add(number, row, passages, before, _is_changed(asked, others))

    def questions(self, about: dict[str, Row], pool: Pool, traces: list[Row]) -> Iterator[str]:
        sources: dict[str, dict[str, set[int]]] = {id: {} for id in self._asked}
        for trace in traces:
            if trace["question_id"] in sources:
                by_reply = sources[trace["question_id"]]
                by_reply.setdefault(trace["answer"], set()).add(trace["passage"])
        for id, by_part in self._asked.items():
            question = Question(about[id], sources[id])
            everything = [asked for part in by_part.values() for asked in _in_order(part)]
            for asked in everything:
                self._add(question, asked, everything)
            yield question.as_json(pool)

    def group(self, questions: Sequence[str], flags: Flags) -> Group:
        row: Row = dict(zip(PLACE, self.place, strict=True))
        row |= flags_of(row, flags)
        size = f"{length_label(row)} tokens" if self.uses_pool else "as retrieved"
        cells = [dict(zip(("experiment", "label", "cell"), c, strict=True)) for c in self.cells]
        data = (
            f'{{"total":{self.total},"cells":{json.dumps(cells)},'
            f'"questions":[{",".join(questions)}]}}'
        )
        label = f"{row['model']} on {dataset_label(row)}, {size}"
        return Group("/".join(map(str, self.place)), label, packed(data.encode()))


def _about(dataset: str, uses_pool: bool) -> dict[str, Row]:
    file = paths.pool_questions(dataset) if uses_pool else paths.questions(dataset)
    table = pl.scan_parquet(file, glob=False).select(ABOUT).collect()
    return {row["question_id"]: row for row in table.iter_rows(named=True)}


def _traces(place: Place, contents: Contents) -> list[Row]:
    if (file := paths.traces(*place)) not in contents.traces:
        return []
    traces = pl.read_parquet(file, columns=["question_id", "answer", "passage"], glob=False)
    return traces.drop_nulls().unique().to_dicts()


def _within_limit(places: Sequence[Iterator[str]]) -> list[list[str]]:
    """Each place's first questions. All get one more in turn, until the report is full."""
    kept: list[list[str]] = [[] for _ in places]
    size = 0
    for turn in zip_longest(*places):
        size += sum(len(question.encode()) for question in turn if question)
        if size > MAX_BYTES and any(kept):
            break
        for questions, question in zip(kept, turn, strict=True):
            questions += filter(None, [question])
    return kept


def browser_groups(contents: Contents) -> list[Group]:
    by_place: dict[Any, list[tuple[Part, Browsed]]] = {}
    for part in contents.parts:
        for cell in part.browsed:
            by_place.setdefault(cell.place, []).append((part, cell))
    most = max(1, MAX_REPLIES // max(1, sum(map(len, by_place.values()))))
    readers = [PlaceReader(cells, most) for cells in by_place.values()]
    about, pool = cache(_about), cache(Pool.of)
    questions = [
        r.questions(about(r.place[1], r.uses_pool), pool(r.place[1]), _traces(r.place, contents))
        for r in readers
    ]
    return [
        reader.group(kept, contents.flags)
        for reader, kept in zip(readers, _within_limit(questions), strict=True)
    ]
