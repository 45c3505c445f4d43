"""The paper's two studies of removing passages: by kind, and in proportion."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated

from pydantic import Field, field_validator

from firstdrop.cells import Condition, Treatment, hard_count, number
from firstdrop.experiments.base import Experiment, Selection
from firstdrop.experiments.outputs import Figure, Output, PaperTable, Rows, Table
from firstdrop.report.columns import Column, Unit
from firstdrop.report.contents import About
from firstdrop.report.statements import Finding, Tables
from firstdrop.settings import Axis, Count, Mix, Percent, Proportions

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure as Drawing

    from firstdrop.contexts.context import Context
    from firstdrop.contexts.slots import Slots

FILTER_HARD, FILTER_RANDOM = "filter-hard", "filter-random"
STEPS = (
    Column("strategy", "Strategy", Unit.LABEL),
    Column("step", "Step", Unit.LABEL),
    "actual_proportion",
    "prompt_tokens",
    "n",
    "accuracy",
    Column("gain", "Gain over the start", Unit.POINTS),
)


class Settings(Selection):
    remaining: Axis[Count]
    majority: Annotated[Percent, Field(ge=50)]
    reduction_proportions: Proportions
    reduction_mix: Mix

    @field_validator("remaining")
    @classmethod
    def _shrinks(cls, steps: list[int]) -> list[int]:
        if steps != sorted(steps, reverse=True):
            raise ValueError("list the steps from the largest to the smallest")
        return steps


@dataclass(frozen=True)
class Step(Treatment):
    """A prompt with `left` passages for every `start` that it began with."""

    left: int
    start: int

    def kept(self, slots: int) -> int:
        return round(slots * self.left / self.start)

    def prompt_tokens(self, full: int) -> float:
        return full * self.left / self.start


@dataclass(frozen=True)
class FilterHard(Step):
    """`majority` percent start hard. Those are removed, and random ones only once they are gone."""

    majority: float

    def context(self, slots: Slots) -> Context:
        kept = self.kept(slots.count)
        weak = min(slots.count - hard_count(self.majority, slots.count), kept)
        return slots.showing(kept - weak, weak, "random")


@dataclass(frozen=True)
class FilterRandom(Step):
    """`majority` percent start random. Those are removed, and hard ones only once they are gone."""

    majority: float

    def context(self, slots: Slots) -> Context:
        kept = self.kept(slots.count)
        hard = min(hard_count(100 - self.majority, slots.count), kept)
        return slots.showing(hard, kept - hard, "random")


@dataclass(frozen=True)
class Reduced(Step):
    """Both kinds are removed, so that `percent` stay hard."""

    mix: str
    percent: float

    def context(self, slots: Slots) -> Context:
        kept = self.kept(slots.count)
        hard = hard_count(self.percent, kept)
        return slots.showing(hard, kept - hard, self.mix)


class Filtering(Experiment):
    """A cell's arm is the strategy, and its level the step."""

    name = "filtering"
    section = ("filtering", Settings)

    def conditions(self) -> list[Condition]:
        settings = self.config.section("filtering", Settings)
        return [
            Condition(arm, step, kind(left, settings.remaining[0], settings.majority))
            for arm, kind in ((FILTER_HARD, FilterHard), (FILTER_RANDOM, FilterRandom))
            for step, left in enumerate(settings.remaining)
        ]

    def about(self) -> About:
        return About(
            "Does it matter which passages are removed?",
            "Prompts were shortened in steps. Filter Hard removes hard passages first, and Filter"
            " Random removes random ones first.",
        )

    def findings(self, tables: Tables) -> list[Finding]:
        from firstdrop.report.comparisons import step_findings

        questions = {
            FILTER_HARD: "Does removing hard passages help?",
            FILTER_RANDOM: "Does removing random passages help?",
        }
        return step_findings("filtering", tables["filtering"], questions)

    def outputs(self) -> list[Output]:
        names = {FILTER_HARD: "Filter Hard", FILTER_RANDOM: "Filter Random"}
        return [
            Table(
                "filtering",
                "Filtering",
                "Accuracy at each step, its paired gain over the first, and Filter Hard less Filter"
                " Random.",
                partial(_filtering_table, self.rows()),
                columns=(
                    *STEPS,
                    Column("difference", "Gain over removing random ones", Unit.POINTS),
                ),
            ),
            PaperTable(
                "table1",
                "Prompts at each step of filtering",
                "The paper's Table 1.",
                partial(_composition, self.rows(stage="contexts")),
            ),
            Figure(
                "fig8",
                "Removing hard passages, or random ones",
                "Filter Hard removes hard passages first, and Filter Random random ones.",
                partial(_draw, self.rows(), names),
                in_paper="Figure 8",
            ),
        ]


class Reduction(Experiment):
    """A cell's arm is the share that stays hard, and its level the step."""

    name = "reduction"
    section = ("filtering", Settings)

    @property
    def _percents(self) -> dict[str, float]:
        percents = self.config.section("filtering", Settings).reduction_proportions
        return {f"hard-{number(percent)}": percent for percent in percents}

    def conditions(self) -> list[Condition]:
        settings = self.config.section("filtering", Settings)
        start, mix = settings.remaining[0], settings.reduction_mix
        return [
            Condition(arm, step, Reduced(left, start, mix, percent))
            for arm, percent in self._percents.items()
            for step, left in enumerate(settings.remaining)
        ]

    def about(self) -> About:
        return About(
            "Does a shorter prompt help?",
            "Prompts were shortened in steps, while the share of hard passages stayed the same.",
        )

    def findings(self, tables: Tables) -> list[Finding]:
        from firstdrop.report.comparisons import step_findings

        questions = {
            arm: f"Does a shorter prompt help, if {number(percent)}% stay hard?"
            for arm, percent in self._percents.items()
        }
        return step_findings("reduction", tables["reduction"], questions)

    def outputs(self) -> list[Output]:
        names = {arm: f"Reduction at {number(percent)}%" for arm, percent in self._percents.items()}
        return [
            Table(
                "reduction",
                "Proportional reduction",
                "Accuracy at each step, and its paired gain over the first.",
                partial(_reduction_table, self.rows()),
                columns=STEPS,
            ),
            Figure(
                "fig9",
                "Shortening the prompt",
                "Passages are removed, while the share of hard ones stays the same.",
                partial(_draw, self.rows(), names),
                in_paper="Figure 9",
            ),
        ]


def _with_gains(rows: pl.DataFrame) -> pl.DataFrame:
    from firstdrop.analysis.accuracy import accuracy_table
    from firstdrop.analysis.differences import with_differences

    return with_differences(accuracy_table(rows), rows, "proportion", 0, "gain")


def _reduction_table(rows: Rows) -> pl.DataFrame:
    return _with_gains(rows.read()).rename({"mix": "strategy", "proportion": "step"})


def _filtering_table(rows: Rows) -> pl.DataFrame:
    from firstdrop.analysis.differences import with_differences

    judged = rows.read()
    table = with_differences(_with_gains(judged), judged, "mix", FILTER_RANDOM)
    return table.rename({"mix": "strategy", "proportion": "step"})


def _composition(contexts: Rows) -> tuple[pl.DataFrame, str]:
    from firstdrop.analysis.paper_tables import composition_table

    return composition_table(contexts.read())


def _draw(rows: Rows, names: Mapping[str, str]) -> Drawing:
    from firstdrop.figures.curves import draw_steps

    return draw_steps(_with_gains(rows.shared()), names)
