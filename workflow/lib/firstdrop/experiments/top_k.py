"""Real retrieval, replayed: each ranker's top k in its order, with nothing put in or taken out."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator

from firstdrop import paths
from firstdrop.cells import Cell, Condition, Treatment, number
from firstdrop.config.load import ConfigError, require_among
from firstdrop.engines.model import Price
from firstdrop.experiments.base import Experiment, Scope
from firstdrop.experiments.outputs import Figure, Output, Rows, Table
from firstdrop.rankers.base import Ranker
from firstdrop.rankers.catalogue import RESERVED, ranker_named, serves
from firstdrop.rankers.rerankers import Reranker
from firstdrop.report.columns import Column, Unit
from firstdrop.report.contents import About, Shown, Sketch
from firstdrop.report.statements import Finding
from firstdrop.settings import Axis, Count, Section

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure as Drawing

# Its prompts are as long as their passages make them.
NO_LENGTH = 0
# About what the chat template and the question take.
FRAME_TOKENS = 48
COLUMNS = (
    Column("ranker", "Ranker", Unit.LABEL),
    Column("k", "k", Unit.LABEL),
    "n",
    Column("recall", "Recall", Unit.SHARE),
    "accuracy",
    Column("not_retrieved", "Wrong: not retrieved", Unit.SHARE),
    Column("lost", "Wrong, though retrieved", Unit.SHARE),
    Column("shortfall", "Short of its best k", Unit.POINTS),
    Column("gain", "Gain over the ranker listed first", Unit.POINTS, "gain_joint"),
    "prompt_tokens",
    Column("dollars_per_1000", "Dollars for 1,000 questions"),
)


class Settings(Section):
    k: Annotated[Axis[Count], AfterValidator(sorted)]
    rankers: Axis[str]
    models: Axis[str] | None
    datasets: Axis[str] | None


@dataclass(frozen=True)
class Top(Treatment):
    partition = "top_k"

    estimated_tokens: float

    def prompt_tokens(self, full: int) -> float:
        return self.estimated_tokens


@dataclass(frozen=True)
class RetrievedCell(Cell):
    """Its arm is a ranker, and its level a k. Its contexts file holds whole prompts."""

    uses_pool = False

    @cached_property
    def name(self) -> str:
        ranker, k = self.condition[:2]
        return f"{self.model}/{self.dataset}/{ranker}/{number(k)}"

    @property
    def label(self) -> str:
        ranker, k = self.condition[:2]
        return f"{self.prefix}{self.model}/{ranker}-{number(k)}"

    @property
    def reads(self) -> tuple[str, ...]:
        """So a pack has one ranker's cells, as a file ranks only one data set's questions."""
        return (paths.hits(self.dataset, self.condition.arm),)


class TopK(Experiment):
    name = "top_k"
    section = ("top_k", Settings)
    uses_pool = False

    @property
    def settings(self) -> Settings:
        return self.config.section("top_k", Settings)

    @cached_property
    def scope(self) -> Scope:
        grid, chosen = self.config.grid, self.settings
        datasets = chosen.datasets or grid.given_datasets
        return Scope(chosen.models or grid.models, datasets, [NO_LENGTH])

    def rankers_for(self, dataset: str) -> dict[str, Ranker]:
        return {
            name: ranker_named(self.config, name, dataset, "top_k.rankers")
            for name in self.settings.rankers
            if serves(self.config, name, dataset)
        }

    def check(self) -> None:
        config, chosen = self.config, self.settings
        require_among("top_k.models", chosen.models, config.grid.models, "grid.models")
        require_among(
            "top_k.datasets", chosen.datasets, config.grid.given_datasets, "grid.datasets"
        )
        require_among("top_k.rankers", chosen.rankers, [*RESERVED, *config.rankers], "rankers")
        if not self.is_listed:
            return
        datasets = self.scope.datasets
        for name in chosen.rankers:
            if not any(serves(config, name, dataset) for dataset in datasets):
                # This says why not.
                ranker_named(config, name, datasets[0], "top_k.rankers")
        for dataset in datasets:
            if not (rankers := self.rankers_for(dataset)):
                raise ConfigError(
                    "top_k.rankers",
                    f"none of them ranks the questions of {dataset}. Add one, or leave it out of"
                    " top_k.datasets.",
                )
            for name, ranker in rankers.items():
                self._check_ranker(name, ranker, dataset)

    def _check_ranker(self, name: str, ranker: Ranker, dataset: str) -> None:
        if not (ranker.source or self.config.datasets[dataset].corpus):
            raise ConfigError(
                "top_k.rankers",
                f"{name} searches a corpus, and datasets.{dataset} has none. Give it one, or list"
                " only logs of texts (kind: file), and rerankers whose `over` is such a log.",
            )
        if isinstance(ranker, Reranker) and (k := self.settings.k[-1]) > ranker.entry.depth:
            raise ConfigError(
                "top_k.k",
                f"{name} reorders only {ranker.entry.depth} hits, so it has no top {k}. Raise"
                f" rankers.{name}.depth.",
            )

    def conditions(self) -> list[Condition]:
        return [
            Condition(ranker, k, Top(FRAME_TOKENS + k * self.config.passages.shown_tokens))
            for ranker in self.settings.rankers
            for k in self.settings.k
        ]

    def cells_at(self, model: str, dataset: str, length: int) -> list[Cell]:
        """All the conditions, where `dataset` is a wildcard."""
        config = self.config
        return [
            RetrievedCell(self.folder, model, dataset, length, each)
            for each in self.conditions()
            if dataset not in config.datasets or serves(config, each.arm, dataset)
        ]

    def can_run(self, cell: Cell) -> bool:
        is_chosen = cell.dataset in self.scope.datasets
        return is_chosen and serves(self.config, cell.condition.arm, cell.dataset)

    @property
    def _tolerance(self) -> float:
        return self.config.analysis.tolerance_points / 100

    def outputs(self) -> list[Output]:
        models = self.config.models
        prices = {name: price for name in self.scope.models if (price := models[name].price)}
        given = (self.rows(), prices, self._tolerance)
        caption = "Recall, accuracy and cost with each ranker's top k, and the two kinds of error."
        return [
            Table("top_k", "Real retrieval", caption, partial(_table, *given), columns=COLUMNS),
            Figure("top_k", "Real retrieval, by k", caption, partial(_draw, *given)),
        ]

    def about(self) -> About:
        return About(
            "How many chunks, and is a reranker worth it?",
            "Each question was asked with the top k passages of each ranker, in its order. Nothing"
            " was put in, taken out or shortened, so the answer is there only if the ranker found it.",
            (Sketch("The answer was retrieved", "wGw"), Sketch("It was not", "www")),
            (("top k", "The first k passages, or chunks, that a ranker gives for a question."),),
        )

    def shown(self) -> list[Shown]:
        return [Shown(c, f"{c.condition.arm}, top {number(c.condition.level)}") for c in self.cells]

    def findings(self, tables: Mapping[str, pl.DataFrame]) -> list[Finding]:
        from firstdrop.report.top_k_findings import top_k_findings

        return top_k_findings(tables["top_k"], self._tolerance)


def _table(rows: Rows, prices: dict[str, Price], tolerance: float) -> pl.DataFrame:
    from firstdrop.analysis.top_k import top_k_table

    return top_k_table(rows.read(), prices, tolerance)


def _draw(rows: Rows, prices: dict[str, Price], tolerance: float) -> Drawing:
    from firstdrop.figures.top_k import draw_top_k

    return draw_top_k(_table(rows, prices, tolerance))
