"""The controls: each question with no passages, with its gold alone, and with the placebo."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from firstdrop.cells import AtProportion, Cell, Condition, Treatment, hard_count
from firstdrop.config.load import require_among
from firstdrop.experiments.base import Experiment
from firstdrop.experiments.outputs import Output, Rows, Table
from firstdrop.experiments.sweep import SPLIT, Sweep
from firstdrop.report.columns import ACCURACY, Column, Unit
from firstdrop.report.contents import About, Shown
from firstdrop.report.statements import Finding, Tables
from firstdrop.settings import Percent, Section

if TYPE_CHECKING:
    import polars as pl

    from firstdrop.contexts.context import Context
    from firstdrop.contexts.slots import Slots

LABELS = {
    "closed-book": "No passages",
    "gold-only": "The gold alone",
    "placebo": "Placebo: random in place of hard",
}


class Settings(Section):
    placebo: list[Percent] | None


@dataclass(frozen=True)
class NoDistractors(Treatment):
    """Its length only says which questions it holds."""

    partition = "controls"

    gold: bool

    def context(self, slots: Slots) -> Context:
        return slots.showing(hard=0, weak=0, gold=self.gold)

    def prompt_tokens(self, full: int) -> float:
        return 256 if self.gold else 64


@dataclass(frozen=True)
class Placebo(Treatment):
    """The easy mix at `percent`, with each hard passage's slot showing its random one instead."""

    percent: float

    def context(self, slots: Slots) -> Context:
        count = hard_count(self.percent, slots.count)
        return slots.showing(count, slots.count - count, "easy", placebo=True)


class Controls(Experiment):
    name = "controls"
    section = ("controls", Settings)

    @property
    def _placebo_proportions(self) -> list[float]:
        """It is read beside the sweep's easy mix, so it runs only where that does."""
        grid, chosen = self.config.grid, self.config.section("controls", Settings).placebo
        if not (Sweep(self.config).is_listed and "easy" in grid.mixes):
            return []
        above_zero = [percent for percent in grid.proportions if percent]
        return above_zero[:1] if chosen is None else [p for p in above_zero if p in chosen]

    def check(self) -> None:
        chosen = self.config.section("controls", Settings).placebo
        require_among("controls.placebo", chosen, self.config.grid.proportions, "grid.proportions")

    def conditions(self) -> list[Condition]:
        return [
            Condition("closed-book", 0, NoDistractors(gold=False)),
            Condition("gold-only", 0, NoDistractors(gold=True)),
            *(Condition("placebo", p, Placebo(p)) for p in self._placebo_proportions),
        ]

    def twin(self, cell: Cell) -> Cell | None:
        treatment, shortest = cell.condition.treatment, self.scope.lengths[0]
        if isinstance(treatment, NoDistractors):
            return replace(cell, length=shortest) if cell.length != shortest else None
        sweep, all_random = Sweep(self.config), Condition("random", 0, AtProportion("random", 0))
        if treatment == Placebo(100) and all_random in sweep.conditions():
            return replace(cell, folder=sweep.folder, condition=all_random)
        return None

    def about(self) -> About:
        placebo = (
            " In the placebo, random passages stood where the hard ones had."
            if self._placebo_proportions
            else ""
        )
        return About(
            "What does the model know without passages?",
            f"Each question was also asked with no passages, and with its gold alone.{placebo}",
        )

    def shown(self) -> list[Shown]:
        return [Shown(cell, LABELS[cell.condition.arm]) for cell in self.cells]

    def findings(self, tables: Tables) -> list[Finding]:
        from firstdrop.report.comparisons import control_findings

        return control_findings(tables["controls"])

    def outputs(self) -> list[Output]:
        sweep, proportions = Sweep(self.config), self._placebo_proportions
        bare, placebo = (
            self.rows([cell for cell in self.cells if isinstance(cell.condition.treatment, kind)])
            for kind in (NoDistractors, Placebo)
        )
        easy = sweep.rows_at([("easy", percent) for percent in (0, *proportions)])
        outputs: list[Output] = [
            Table(
                "controls",
                "Controls",
                "Accuracy with no passages, and with the gold alone.",
                partial(_controls, bare),
                columns=(Column("control", "Prompt", Unit.LABEL), "n", "accuracy", "unscored"),
            ),
            Table(
                "beyond_memory",
                "Accuracy beyond memory",
                "On the questions that the model got wrong with no passages.",
                partial(_beyond_memory, sweep.rows(), bare),
                columns=ACCURACY,
                is_default=sweep.is_listed,
            ),
        ]
        if proportions:
            caption = (
                "Accuracy with random passages in place of the hard ones, and what that gains."
            )
            outputs.append(
                Table(
                    "placebo",
                    "The placebo",
                    caption,
                    partial(_placebo, easy, placebo),
                    columns=SPLIT,
                )
            )
        return outputs


def _controls(rows: Rows) -> pl.DataFrame:
    from firstdrop.analysis.comparisons import controls_table

    return controls_table(rows.read())


def _beyond_memory(sweep: Rows, controls: Rows) -> pl.DataFrame:
    from firstdrop.analysis.comparisons import beyond_memory_table

    return beyond_memory_table(sweep.read(), controls.read())


def _placebo(easy: Rows, placebo: Rows) -> pl.DataFrame:
    from firstdrop.analysis.placebo import placebo_table

    return placebo_table(easy.read(), placebo.read())
