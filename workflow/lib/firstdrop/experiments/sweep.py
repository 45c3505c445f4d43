"""The paper's main experiment: accuracy as the share of hard distractors grows."""

from collections.abc import Collection
from functools import cache, partial
from itertools import product
from typing import TYPE_CHECKING

from firstdrop import paths
from firstdrop.cells import AtProportion, Condition
from firstdrop.config.schema import Analysis
from firstdrop.experiments import published
from firstdrop.experiments.base import Experiment, curve_points
from firstdrop.experiments.outputs import (
    Figure,
    Files,
    Intermediate,
    Output,
    PaperTable,
    Rows,
    Summary,
    Table,
)
from firstdrop.report.columns import ACCURACY, Column, Unit
from firstdrop.report.contents import About, Shown, Sketch
from firstdrop.report.statements import Finding, Tables

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure as Drawing

TOLERANCE = (
    "n",
    "slots",
    Column("tolerance_points", "Loss allowed (points)"),
    Column("tolerance_count_low", "Shown to be affordable", Unit.COUNT),
    Column("tolerance_count_high", "Upper limit", Unit.COUNT),
    Column("too_many_shown", "Limit shown to be too many", Unit.TEXT),
    Column("tolerance", "Affordable share, estimated", Unit.PERCENT),
    Column("half_damage", "Half of the loss comes by", Unit.PERCENT),
)
SPLIT = (
    Column("difference_n", "Questions", Unit.COUNT),
    Column("accuracy", "Accuracy with random passages instead", Unit.SHARE),
    Column("whole_loss", "Whole loss", Unit.POINTS),
    Column("prose_loss", "Due to any real text", Unit.POINTS),
    Column("difference", "Due to looking relevant", Unit.POINTS),
)
TRACED = (
    Column("errors", "Wrong replies", Unit.COUNT),
    Column("traced", "Repeat a hard passage", Unit.COUNT),
    Column("traced_share", "As a share", Unit.SHARE),
    Column("chance_share", "By chance", Unit.SHARE),
)
FIRST_FAILURES = (
    Column("question_id", "Question", Unit.LABEL),
    Column("actual_proportion", "Hard passages when first wrong", Unit.PERCENT),
    Column("answer", "Reply", Unit.TEXT),
    Column("passage_title", "Passage that it repeats", Unit.TEXT),
)
ABOUT = About(
    "What do misleading passages cost?",
    "Each prompt held the gold passage, which answers its question, among other passages. Those were"
    " swapped step by step for hard ones, and nothing else changed.",
    (
        Sketch("None hard", "wwwGwwww"),
        Sketch("Some hard", "wHwGwwHw"),
        Sketch("All hard", "HHHGHHHH"),
    ),
)


class Sweep(Experiment):
    name = "sweep"

    @property
    def folder(self) -> str:
        return ""

    def conditions(self) -> list[Condition]:
        grid = self.config.grid
        return [
            Condition(mix, percent, AtProportion(mix, percent))
            for mix, percent in curve_points(grid.mixes, grid.proportions)
        ]

    def rows_at(self, points: Collection[tuple[str, float]]) -> Rows:
        """Those of its cells that have one of these mixes and proportions."""
        return self.rows([cell for cell in self.cells if cell.condition[:2] in points])

    def outputs(self) -> list[Output]:
        return [
            *self._tables(),
            *self._split(),
            *self._errors(),
            *self._paper_tables(),
            *self._figures(),
        ]

    def findings(self, tables: Tables) -> list[Finding]:
        from firstdrop.report.comparisons import model_findings
        from firstdrop.report.findings import curve_findings

        return curve_findings(tables) + model_findings(tables["model_comparison"])

    def about(self) -> About:
        return ABOUT

    def shown(self) -> list[Shown]:
        return list(map(Shown, self.cells))

    def _tables(self) -> list[Output]:
        rows, analysis = self.rows(), self.config.analysis
        return [
            Table(
                "accuracy",
                "Accuracy",
                "The share of right answers at each share of hard passages.",
                partial(_accuracy, rows),
                columns=ACCURACY,
            ),
            Table(
                "drop_ratio",
                "Drop ratios",
                "The share of the whole loss that the first hard passages cause.",
                partial(_drop_ratios, rows),
                columns=("n", "total_drop", "drop_ratio", "linear_baseline"),
                made_with="accuracy",
            ),
            Summary(
                "summary",
                "Summary",
                "Accuracy and the drop ratio of each curve.",
                partial(_summary, rows),
                made_with="accuracy",
            ),
            Table(
                "tolerance",
                "How many can be afforded",
                "The most hard passages that keep the loss of accuracy within what you allow.",
                partial(_tolerance, rows, analysis),
                columns=TOLERANCE,
            ),
            Table(
                "fitted",
                "Fitted curves",
                "Points of each estimated curve. These are not measurements.",
                partial(_fitted, rows, analysis),
                columns=("fitted", Column("method", "Estimated by", Unit.TEXT)),
                made_with="tolerance",
            ),
            Table(
                "gold_depth",
                "Accuracy by where the gold stands",
                "By the fifth of the prompt in which the gold passage starts.",
                partial(_gold_depth, rows),
                columns=(
                    Column("depth_from", "Gold starts from", Unit.PERCENT),
                    Column("depth_to", "Gold starts before", Unit.PERCENT),
                    "n",
                    "accuracy",
                ),
                made_with="accuracy",
            ),
            Table(
                "model_comparison",
                "Models compared",
                "One model's accuracy less another's, on the questions that they share.",
                partial(_model_comparison, rows),
                columns=(
                    Column("other_model", "Other model", Unit.LABEL),
                    "n",
                    Column("difference", "Lead over the other", Unit.POINTS),
                ),
                made_with="accuracy",
            ),
        ]

    def _split(self) -> list[Output]:
        """The random mix at 0% is the placebo for 100%, so a grid that has both mixes has this too."""
        ends = {("easy", 0), ("random", 0), ("easy", 100)}
        if not ends <= {condition[:2] for condition in self.conditions()}:
            return []
        caption = (
            "With all passages hard: what any real text costs, and what looking relevant adds."
        )
        return [
            Table(
                "loss_split",
                "The loss, split",
                caption,
                partial(_split, self.rows_at(ends)),
                columns=SPLIT,
            )
        ]

    def _errors(self) -> list[Output]:
        tracing = [
            Intermediate(
                f"traces/{model}/{dataset}/{length}",
                "Traces",
                "The hard passage that each wrong reply repeats.",
                partial(
                    _traces,
                    self.rows(self.cells_at(model, dataset, length)),
                    Files((paths.layout(model, dataset, length), *paths.pool_files(dataset))),
                ),
                path=paths.traces(model, dataset, length),
            )
            for model, dataset, length in product(*self.scope)
        ]
        rows, traces = self.rows(), Files(tuple(output.path for output in tracing))
        return [
            *tracing,
            Table(
                "traced_errors",
                "Errors that repeat a hard passage",
                "How many wrong replies repeat a hard passage, and how many would by chance.",
                partial(_traced_errors, rows, traces),
                columns=TRACED,
            ),
            Table(
                "first_failures",
                "First failures",
                "The lowest share of hard passages at which each question was answered wrongly.",
                partial(_first_failures, rows, traces),
                columns=FIRST_FAILURES,
                made_with="traced_errors",
            ),
        ]

    def _paper_tables(self) -> list[Output]:
        by_model = [
            PaperTable(
                f"by_model/{model}",
                f"Accuracy of {model}",
                "In the layout of the paper's Tables 2 to 5.",
                partial(_by_model, self.rows([c for c in self.cells if c.model == model])),
            )
            for model in self.scope.models
        ]
        return [*by_model, published.comparison(self.config, self.rows())]

    def _figures(self) -> list[Output]:
        chosen, lowest = self.config.figures, self.config.grid.proportions[0]
        curves = self.rows(
            [
                cell
                for cell in self.cells
                if cell.model in (chosen.curve_models or self.scope.models)
                and cell.length in (chosen.curve_lengths or self.scope.lengths)
            ]
        )
        ends = self.rows([c for c in self.cells if c.condition.level in (0, 10, 100, lowest)])
        return [
            Figure(
                "fig2",
                "Accuracy as hard passages are added",
                "A steep start means that the first few do most of the harm. The first 10% is shaded.",
                partial(_draw_accuracy, curves),
                in_paper="Figure 2",
            ),
            Figure(
                "fig3",
                "How much of the loss comes first",
                "The drop ratio: the share of the whole loss that the first hard passages cause.",
                partial(_draw_drop_ratios, ends),
                in_paper="Figure 3",
            ),
            Figure(
                "fitted",
                "Fitted curves",
                "Measured points, and the curve estimated from them.",
                partial(_draw_fitted, curves, self.config.analysis),
            ),
        ]


def _accuracy(rows: Rows) -> pl.DataFrame:
    from firstdrop.analysis.accuracy import accuracy_table

    return accuracy_table(rows.read())


def _drop_ratios(rows: Rows) -> pl.DataFrame:
    from firstdrop.analysis.accuracy import drop_ratio_table

    return drop_ratio_table(rows.read())


def _summary(rows: Rows) -> str:
    from firstdrop.analysis.summary import summary_text

    return summary_text(_accuracy(rows), _drop_ratios(rows))


@cache
def _fits(rows: Rows, settings: Analysis) -> tuple[pl.DataFrame, pl.DataFrame]:
    from firstdrop.analysis.fit import fit_tables

    return fit_tables(rows.read(), settings)


def _tolerance(rows: Rows, settings: Analysis) -> pl.DataFrame:
    return _fits(rows, settings)[0]


def _fitted(rows: Rows, settings: Analysis) -> pl.DataFrame:
    return _fits(rows, settings)[1]


def _gold_depth(rows: Rows) -> pl.DataFrame:
    from firstdrop.analysis.comparisons import gold_depth_table

    return gold_depth_table(rows.read())


def _model_comparison(rows: Rows) -> pl.DataFrame:
    from firstdrop.analysis.comparisons import model_comparison_table

    return model_comparison_table(rows.read())


def _split(rows: Rows) -> pl.DataFrame:
    from firstdrop.analysis.placebo import whole_loss_table

    return whole_loss_table(rows.read())


def _traces(rows: Rows, layout_and_pool: Files) -> pl.DataFrame:
    from firstdrop.analysis.failures import trace_errors
    from firstdrop.contexts.recipes import read_layouts
    from firstdrop.pools.pool import Pool

    judged = rows.read(with_replies=True)
    return trace_errors(
        judged, Pool.of(judged["dataset"][0]), read_layouts(layout_and_pool.paths[0])
    )


def _traced_errors(rows: Rows, traces: Files) -> pl.DataFrame:
    from firstdrop.analysis.failures import traced_errors_table

    return traced_errors_table(rows.read(), traces.parquet())


def _first_failures(rows: Rows, traces: Files) -> pl.DataFrame:
    from firstdrop.analysis.failures import first_failures_table

    return first_failures_table(rows.read(), traces.parquet())


def _by_model(rows: Rows) -> tuple[pl.DataFrame, str]:
    from firstdrop.analysis.paper_tables import model_table

    return model_table(rows.read())


def _draw_accuracy(rows: Rows) -> Drawing:
    from firstdrop.analysis.accuracy import accuracy_table
    from firstdrop.figures.curves import draw_accuracy

    return draw_accuracy(accuracy_table(rows.shared()))


def _draw_drop_ratios(rows: Rows) -> Drawing:
    from firstdrop.analysis.accuracy import drop_ratio_table
    from firstdrop.figures.ratios import draw_drop_ratios

    return draw_drop_ratios(drop_ratio_table(rows.shared()))


def _draw_fitted(rows: Rows, settings: Analysis) -> Drawing:
    from firstdrop.analysis.accuracy import accuracy_table
    from firstdrop.analysis.fit import fit_tables
    from firstdrop.figures.curves import draw_fitted

    shared = rows.shared()
    band = "95% bands that hold wherever accuracy lies between that of the neighbouring cells"
    return draw_fitted(accuracy_table(shared), fit_tables(shared, settings)[1], band)
