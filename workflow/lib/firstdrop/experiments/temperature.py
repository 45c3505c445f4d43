"""The sweep again, with the attention logits divided by a temperature."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from firstdrop.cells import AtProportion, Cell, Condition, number
from firstdrop.experiments.base import CurveSelection, Experiment, curve_points
from firstdrop.experiments.outputs import Figure, Output, Rows, Table
from firstdrop.experiments.sweep import Sweep
from firstdrop.report.columns import ACCURACY, Column, Unit
from firstdrop.report.contents import About
from firstdrop.report.statements import Finding, Tables
from firstdrop.settings import Amount, Axis

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure as Drawing


class Settings(CurveSelection):
    values: Axis[Amount]


class Temperature(Experiment):
    name = "temperature"
    section = ("temperature", Settings)
    needs_attention = True

    @property
    def settings(self) -> Settings:
        return self.config.section("temperature", Settings)

    def conditions(self) -> list[Condition]:
        proportions = self.settings.proportions or self.config.grid.proportions
        return [
            Condition(mix, percent, AtProportion(mix, percent), number(value), value)
            for value in self.settings.values
            for mix, percent in curve_points(self.settings.mixes, proportions)
        ]

    def twin(self, cell: Cell) -> Cell | None:
        sweep, usual = Sweep(self.config), cell.condition._replace(variant="")
        is_in_sweep = usual in sweep.conditions()
        return replace(cell, folder=sweep.folder, condition=usual) if is_in_sweep else None

    def about(self) -> About:
        return About(
            "Does sharper attention help?",
            "Prompts with hard passages were asked at several attention temperatures.",
            terms=(
                (
                    "attention temperature",
                    "A number that attention logits are divided by. Below 1,"
                    " the model attends to fewer words.",
                ),
            ),
        )

    def findings(self, tables: Tables) -> list[Finding]:
        from firstdrop.report.comparisons import temperature_findings

        return temperature_findings(tables["temperature"])

    def outputs(self) -> list[Output]:
        values = self.settings.values
        baseline = number(1 if 1 in values else values[0])
        return [
            Table(
                "temperature",
                "Attention temperature",
                f"Accuracy at each temperature, and its paired difference from that at {baseline}.",
                partial(_table, self.rows(), baseline),
                columns=(
                    Column("temperature", "Temperature", Unit.LABEL),
                    *ACCURACY,
                    Column("difference", f"Gain over {baseline}", Unit.POINTS),
                ),
            ),
            Figure(
                "fig6",
                "Accuracy by attention temperature",
                "Accuracy when attention logits are divided by a temperature.",
                partial(_draw, self.rows(), baseline),
                in_paper="Figure 6",
            ),
            Figure(
                "fig7",
                "A sharper softmax",
                "How a lower temperature sharpens the softmax.",
                partial(_draw_sharpening),
                in_paper="Figure 7",
            ),
        ]


def temperature_table(rows: pl.DataFrame, baseline: str) -> pl.DataFrame:
    from firstdrop.analysis.accuracy import accuracy_table
    from firstdrop.analysis.differences import with_differences

    return with_differences(accuracy_table(rows, ["temperature"]), rows, "variant", baseline)


def _table(rows: Rows, baseline: str) -> pl.DataFrame:
    return temperature_table(rows.read(), baseline).drop("variant")


def _draw(rows: Rows, baseline: str) -> Drawing:
    from firstdrop.figures.curves import Difference, draw_variants

    difference = Difference("difference", f"Less that at {baseline}")
    table = temperature_table(rows.shared(), baseline)
    return draw_variants(table, "attention temperature {}", difference)


def _draw_sharpening() -> Drawing:
    from firstdrop.figures.theory import draw_sharpening

    return draw_sharpening()
