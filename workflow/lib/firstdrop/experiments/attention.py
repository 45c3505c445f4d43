"""Section 5 of the paper: what attention heads make of the gold, hard and weak passages."""

from functools import cache, partial
from typing import TYPE_CHECKING

from firstdrop.cells import AtProportion, Condition
from firstdrop.experiments.base import CurveSelection, Experiment, curve_points
from firstdrop.experiments.outputs import Figure, Output, PaperTable, Rows, Table
from firstdrop.report.columns import Column, Unit
from firstdrop.report.contents import About
from firstdrop.report.statements import Finding, Tables
from firstdrop.settings import Count

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure as Drawing

MARGINS = (
    Column("head_score", "Heads picked by", Unit.LABEL),
    "n",
    Column("delta_weak", "Gold's logit above filler or random"),
    Column("delta_hard", "Gold's logit above hard"),
    Column("mass_gold", "Attention on the gold", Unit.SHARE),
    Column("predicted_gold", "As the paper predicts", Unit.SHARE),
    Column("mass_hard", "Attention on hard passages", Unit.SHARE),
)


class Settings(CurveSelection):
    heads: Count


class Attention(Experiment):
    name = "attention"
    section = ("attention", Settings)
    stage = "probes"
    needs_attention = True

    @property
    def settings(self) -> Settings:
        return self.config.section("attention", Settings)

    def conditions(self) -> list[Condition]:
        proportions = self.settings.proportions or self.config.grid.proportions
        return [
            Condition(mix, percent, AtProportion(mix, percent))
            for mix, percent in curve_points(self.settings.mixes, proportions)
        ]

    def about(self) -> About:
        return About(
            "Where does the model's attention go?",
            "Inside the model, the attention on each kind of passage was measured, in the heads that"
            " find the gold best.",
            terms=(
                (
                    "logit",
                    "The score that an attention head gives a word. One more means 2.7 times the attention.",
                ),
                (
                    "lemma",
                    "The paper's formula for the attention that the gold gets as hard passages are added.",
                ),
            ),
        )

    def findings(self, tables: Tables) -> list[Finding]:
        from firstdrop.report.comparisons import attention_findings

        return attention_findings(tables["margins"])

    def outputs(self) -> list[Output]:
        probes, heads, models = self.rows(), self.settings.heads, self.scope.models
        first, others = (
            self.rows([cell for cell in self.cells if cell.model in chosen])
            for chosen in (models[:1], models[1:] or models)
        )
        return [
            Table(
                "margins",
                "Attention margins",
                "How far the gold's attention logit is above the distractors', in retrieval heads.",
                partial(_margins, probes, heads),
                columns=MARGINS,
            ),
            PaperTable(
                "table6",
                "Stability of the chosen heads",
                "The paper's Table 6.",
                partial(_stability, probes, heads),
                made_with="margins",
            ),
            Figure(
                "fig1",
                "Why the first drop should matter most",
                "Why a few hard distractors should do most of the damage, computed from the paper's"
                " lemma.",
                partial(_draw_first_drop),
                in_paper="Figure 1",
            ),
            Figure(
                "fig4",
                "What sets the theoretical curve",
                "The two factors that set the height and the shape of the theoretical curve.",
                partial(_draw_factors),
                in_paper="Figure 4",
            ),
            Figure(
                "fig5",
                "Attention margins",
                "Logit margins of the gold over weak and hard distractors, for the first probed"
                " model.",
                partial(_draw_margins, first, heads),
                in_paper="Figure 5",
            ),
            Figure(
                "fig10",
                "Attention margins, further models",
                "Logit margins for the other probed models, or for the first where it is alone.",
                partial(_draw_margins, others, heads),
                in_paper="Figure 10",
            ),
            Figure(
                "attention_mass",
                "Measured attention against the lemma",
                "The measured softmax mass on each kind of passage, against the lemma's prediction.",
                partial(_draw_masses, probes, heads),
            ),
        ]


@cache
def _margins(probes: Rows, heads: int) -> pl.DataFrame:
    from firstdrop.analysis.margins import margins_table

    return margins_table(probes.each(), probes.flags, heads)


def _stability(probes: Rows, heads: int) -> tuple[pl.DataFrame, str]:
    from firstdrop.analysis.paper_tables import stability_table

    return stability_table(_margins(probes, heads))


def _draw_first_drop() -> Drawing:
    from firstdrop.figures.theory import draw_first_drop

    return draw_first_drop()


def _draw_factors() -> Drawing:
    from firstdrop.figures.theory import draw_factors

    return draw_factors()


def _draw_margins(probes: Rows, heads: int) -> Drawing:
    from firstdrop.figures.margins import draw_margins

    return draw_margins(_margins(probes, heads))


def _draw_masses(probes: Rows, heads: int) -> Drawing:
    from firstdrop.figures.margins import draw_masses

    return draw_masses(_margins(probes, heads))
