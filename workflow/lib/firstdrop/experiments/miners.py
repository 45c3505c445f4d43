"""The sweep's curve again, with hard distractors that other rankers found.

Each miner makes a variant of a data set, such as nq~e5-small, which other experiments can name too.
"""

from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

from firstdrop import paths
from firstdrop.cells import AtProportion, Cell, Condition
from firstdrop.config.load import ConfigError, require_among
from firstdrop.config.schema import Config
from firstdrop.experiments.base import CurveSelection, Experiment, Scope, curve_points
from firstdrop.experiments.outputs import Figure, Files, Output, Rows, Table
from firstdrop.experiments.sweep import Sweep
from firstdrop.rankers.catalogue import retriever_of
from firstdrop.report.columns import Column, Unit
from firstdrop.report.contents import About, Shown, Sketch
from firstdrop.report.miner_findings import miner_findings
from firstdrop.report.statements import Finding, Tables
from firstdrop.report.wording import listed
from firstdrop.settings import Axis

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure as Drawing


class Settings(CurveSelection):
    compare: Axis[str]


class Miners(Experiment):
    name = "miners"
    section = ("miners", Settings)
    must_be_listed = True

    @property
    def settings(self) -> Settings:
        return self.config.section("miners", Settings)

    @property
    def variants(self) -> list[str]:
        datasets = self.settings.datasets or self.config.grid.given_datasets
        return [paths.mined(name, miner) for name in datasets for miner in self.settings.compare]

    def with_variants(self) -> Config:
        """The config, with the variants among its data sets if this experiment is listed."""
        config, grid = self.config, self.config.grid
        if not self.is_listed:
            return config
        require_among("miners.datasets", self.settings.datasets, grid.datasets, "grid.datasets")
        added = {name: config.datasets[paths.unmined(name)] for name in self.variants}
        grid = grid.model_copy(update={"datasets": [*grid.datasets, *added]})
        return config.model_copy(update={"grid": grid, "datasets": config.datasets | added})

    def check(self) -> None:
        if not self.is_listed:
            return
        super().check()
        if len(self.settings.compare) < 2:
            raise ConfigError(
                "miners.compare", "list two rankers or more, such as [bm25, e5-small]."
            )
        seen: dict[tuple[str, str], str] = {}
        for variant in self.variants:
            ranker = retriever_of(self.config, variant).name
            if (first := seen.setdefault((paths.unmined(variant), ranker), variant)) != variant:
                raise ConfigError("miners.compare", f"{first} and {variant} are both {ranker}.")

    @cached_property
    def scope(self) -> Scope:
        return super().scope._replace(datasets=self.variants)

    def conditions(self) -> list[Condition]:
        points = curve_points(
            self.settings.mixes, self.settings.proportions or self.config.grid.proportions
        )
        return [Condition(*point, AtProportion(*point)) for point in points]

    def twin(self, cell: Cell) -> Cell | None:
        """The data set's own retriever gives the sweep's prompts, if all miners can fill them."""
        sweep, dataset = Sweep(self.config), paths.unmined(cell.dataset)
        if not (sweep.is_listed and cell.condition in sweep.conditions()):
            return None
        is_own = retriever_of(self.config, cell.dataset) == retriever_of(self.config, dataset)
        return replace(cell, folder=sweep.folder, dataset=dataset) if is_own else None

    def outputs(self) -> list[Output]:
        first = self.settings.compare[0]
        contexts = Files(tuple(cell.path("contexts") for cell in self.cells))
        pools = Files(tuple(file for name in self.variants for file in paths.pool_files(name)))
        study = (self.rows(), contexts, pools, first)
        return [
            Table(
                "miners",
                "Whose hard passages hurt more",
                f"Accuracy with each miner's hard passages, and its difference from {first}'s on"
                " the same questions.",
                partial(_table, *study),
                columns=(
                    Column("miner", "Miner", Unit.LABEL),
                    "n",
                    "accuracy",
                    Column("difference", f"Difference from {first}'s", Unit.POINTS, "adjusted"),
                    Column("loss", "Loss to hard passages", Unit.POINTS),
                    Column("shared", f"Hard passages that {first} gave too", Unit.SHARE),
                ),
            ),
            Figure(
                "miners",
                "Accuracy with each miner's hard passages",
                f"The curve for each miner, and its difference from {first}'s.",
                partial(_draw, *study),
            ),
        ]

    def about(self) -> About:
        return About(
            "Whose search results mislead the model more?",
            f"The hard passages were found in turn by {listed(self.settings.compare)}. The"
            " questions, the number of passages and the gold's position stayed the same.",
            (Sketch("No hard passages", "wwwGww"), Sketch("One miner's", "HHHGHH")),
            (("miner", "The search method that found the hard passages."),),
        )

    def shown(self) -> list[Shown]:
        return [Shown(cell) for cell in self.cells]

    def findings(self, tables: Tables) -> list[Finding]:
        return miner_findings(tables)


def _table(rows: Rows, contexts: Files, pools: Files, first: str) -> pl.DataFrame:
    """`pools` are read through the contexts, which name their passages."""
    from firstdrop.analysis.miners import hard_passages, miners_table

    return miners_table(rows.read(), hard_passages(contexts.parquet()), first)


def _draw(rows: Rows, contexts: Files, pools: Files, first: str) -> Drawing:
    from firstdrop.figures.curves import Difference, draw_variants

    table = _table(rows, contexts, pools, first).rename({"miner": "variant"})
    return draw_variants(table, "mined by {}", Difference("difference", f"Change from {first}"))
