"""Budget mode: the sweep's curves from fewer prompts, chosen in rounds as the answers come in."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from firstdrop.budget.settings import BUDGET_ROUNDS, Budget
from firstdrop.cells import Cell, Condition, Treatment
from firstdrop.config.load import ConfigError
from firstdrop.config.schema import Grid
from firstdrop.experiments.base import Experiment
from firstdrop.experiments.outputs import Figure, Output, Rows, Summary, Table
from firstdrop.experiments.sweep import ABOUT
from firstdrop.report.columns import ACCURACY, Column, Unit
from firstdrop.report.contents import About, Shown
from firstdrop.report.statements import Finding, Tables

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure as Drawing

    from firstdrop.contexts.context import Context
    from firstdrop.contexts.slots import Slots


@dataclass(frozen=True)
class Round(Treatment):
    """The prompts of the grid that are worth asking next. Each row bears its own mix and proportion."""

    step: int
    grid: Grid
    settings: Budget

    def reads(self, cell: Cell) -> tuple[str, ...]:
        earlier = (cell.condition._replace(level=step) for step in range(self.step))
        return tuple(replace(cell, condition=each).path("judgments") for each in earlier)

    def contexts(self, cell: Cell, questions: Sequence[Slots]) -> Iterator[tuple[Cell, Context]]:
        from firstdrop.budget.rounds import plan_round

        chosen = plan_round(questions, self.step, self.grid, self.settings, self.reads(cell))
        for slots, mix, percent in chosen:
            labelled = replace(cell, condition=cell.condition._replace(arm=mix, level=percent))
            yield labelled, slots.at_proportion(mix, percent)


class BudgetMode(Experiment):
    name = "budget"
    section = ("budget", Budget)
    # It needs a larger pool of questions than the grid does.
    must_be_listed = True

    @property
    def settings(self) -> Budget:
        return self.config.section("budget", Budget)

    @property
    def questions(self) -> int:
        return max(self.config.grid.questions, 2 * self.settings.max_prompts // 3)

    @property
    def most_prompts(self) -> int:
        return self.settings.max_prompts

    @property
    def mean_prompts(self) -> float:
        """The rounds spend one ceiling between them."""
        return self.settings.max_prompts / BUDGET_ROUNDS

    def check(self) -> None:
        if self.is_listed and not {0, 10, 100} <= set(self.config.grid.proportions):
            raise ConfigError("grid.proportions", "budget mode needs 0, 10 and 100 among them.")

    def conditions(self) -> list[Condition]:
        return [
            Condition("round", step, Round(step, self.config.grid, self.settings))
            for step in range(BUDGET_ROUNDS)
        ]

    def outputs(self) -> list[Output]:
        study = (self.rows(), self.config.grid, self.settings)
        return [
            Table(
                "budget",
                "Budget mode",
                "Each curve's drop ratio, and the prompts that it took.",
                partial(_table, "budget", *study),
                columns=(
                    Column("outcome", "Outcome", Unit.TEXT),
                    "n",
                    "total_drop",
                    "drop_ratio",
                    "linear_baseline",
                    Column("prompts_all_mixes", "Prompts spent on all mixes", Unit.COUNT),
                    Column("prompts_fixed_grid", "Prompts of the fixed grid", Unit.COUNT),
                ),
            ),
            Table(
                "budget_measured",
                "Budget mode's measured points",
                "Accuracy at the points that were run, each with its own number of questions.",
                partial(_table, "budget_measured", *study),
                columns=ACCURACY,
                made_with="budget",
            ),
            Table(
                "budget_fitted",
                "Budget mode's fitted curves",
                "Points of each estimated curve. These are not measurements.",
                partial(_table, "budget_fitted", *study),
                columns=("fitted", Column("fitted_sd", "Its standard deviation", Unit.POINTS)),
                made_with="budget",
            ),
            Summary(
                "budget",
                "Budget mode",
                "A sentence for each curve.",
                partial(_summary, *study),
                made_with="budget",
            ),
            Figure(
                "budget",
                "Budget mode",
                "The points that budget mode measured, and the curves estimated from them.",
                partial(_draw, *study),
            ),
        ]

    def about(self) -> About:
        return ABOUT._replace(
            method=f"{ABOUT.method} Budget mode chose which prompts to ask as the replies came in.",
            terms=(
                (
                    "budget mode",
                    "A way to measure the same curves from fewer prompts, which are chosen in rounds.",
                ),
            ),
        )

    def shown(self) -> list[Shown]:
        return list(map(Shown, self.cells))

    def findings(self, tables: Tables) -> list[Finding]:
        from firstdrop.report.findings import budget_findings

        return budget_findings(tables)


def _table(name: str, rows: Rows, grid: Grid, settings: Budget) -> pl.DataFrame:
    from firstdrop.budget.rounds import budget_tables

    return budget_tables(rows.read(), grid, settings)[name]


def _summary(rows: Rows, grid: Grid, settings: Budget) -> str:
    from firstdrop.budget.rounds import budget_sentences, budget_tables

    tables = budget_tables(rows.read(), grid, settings)
    said = budget_sentences(tables["budget"], tables["budget_measured"])
    return "".join(f"{label}: {' '.join(sentences)}\n" for label, sentences in said.items())


def _draw(rows: Rows, grid: Grid, settings: Budget) -> Drawing:
    from firstdrop.budget.rounds import budget_tables
    from firstdrop.figures.curves import draw_budget

    tables = budget_tables(rows.read(), grid, settings)
    return draw_budget(tables["budget_measured"], tables["budget_fitted"])
