"""What a report is made from. Light: the plan describes the report with these."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from firstdrop import paths
from firstdrop.cells import Cell
from firstdrop.config.schema import Flags
from firstdrop.report.columns import Column
from firstdrop.report.statements import Finding, Tables

# A model, a data set and a length. They have one layout.
Place = tuple[str, str, int]
HARD = "{hard}"


class Sketch(NamedTuple):
    """A small picture of a prompt."""

    label: str
    passages: str  # a letter for each: G for the gold, H for a hard one and w for any other


class About(NamedTuple):
    """An experiment, for a reader who has not met it."""

    question: str  # what it asks; that of the first with answers is the report's title
    method: str  # what it did, in a sentence or two
    sketches: tuple[Sketch, ...] = ()
    terms: tuple[tuple[str, str], ...] = ()  # each word of its own, and what that means


class Shown(NamedTuple):
    """A cell in the browser of questions."""

    cell: Cell
    # Tells it from the experiment's other cells. HARD in it stands for a prompt's hard passages and
    # mix, or those of the prompt `before`.
    label: str = HARD
    # The cell whose passages it chose from. It is shown too, and the browser says what was kept.
    before: Cell | None = None


class Browsed(NamedTuple):
    """A `Shown` cell as its files."""

    place: Place
    label: str
    name: str  # as `firstdrop show` takes it
    contexts: str
    judgments: str
    contexts_before: str | None

    @classmethod
    def of(cls, shown: Shown) -> Browsed:
        cell, label, before = shown
        return cls(
            (cell.model, cell.dataset, cell.length),
            label,
            cell.prefix + cell.name,
            cell.path("contexts"),
            cell.path("judgments"),
            before.path("contexts") if before else None,
        )


class Part(NamedTuple):
    """An experiment's part of the report."""

    name: str
    about: About
    find: Callable[[Tables], list[Finding]]
    judgments: list[str]
    browsed: list[Browsed]
    uses_pool: bool

    def files(self) -> list[str]:
        files = list(self.judgments)
        for cell in self.browsed:
            files += filter(None, [cell.contexts, cell.judgments, cell.contexts_before])
        for dataset in dict.fromkeys(cell.place[1] for cell in self.browsed):
            files += paths.pool_files(dataset) if self.uses_pool else [paths.questions(dataset)]
        return files


class Exhibit(NamedTuple):
    """A table or a figure."""

    name: str
    title: str
    caption: str
    file: str
    columns: tuple[Column | str, ...] = ()
    in_paper: str = ""


class ModelFacts(NamedTuple):
    name: str
    id: str
    engine: str
    dtype: str | None  # None if it is served
    reply_tokens: int
    thinking_tokens: int


@dataclass(frozen=True)
class Contents:
    config: dict[str, Any]  # as it is printed
    flags: Flags
    parts: list[Part]
    tables: list[Exhibit]
    figures: list[Exhibit]
    places: list[Place]
    traces: list[str]
    models: list[ModelFacts]

    @property
    def datasets_with_golds(self) -> list[str]:
        return list(dict.fromkeys(paths.unmined(dataset) for _, dataset, _ in self.places))

    def files(self) -> list[str]:
        return [
            *map(paths.question_counts, self.datasets_with_golds),
            *(exhibit.file for exhibit in (*self.tables, *self.figures)),
            *(file for part in self.parts for file in part.files()),
            *(paths.layout_summary(*place) for place in self.places),
            *self.traces,
            *(paths.checkpoint(model.name) for model in self.models),
        ]
