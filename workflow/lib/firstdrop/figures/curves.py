"""Figures of accuracy curves: 2, 6, 8 and 9, and the fitted curves."""

from collections.abc import Callable, Mapping, Sequence
from itertools import cycle
from typing import NamedTuple

import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from firstdrop.analysis.outcomes import CURVE
from firstdrop.analysis.paper_tables import describe_n
from firstdrop.figures import style

BANDS = "Bands are 95% Wilson intervals."
DrawSeries = Callable[[Axes, pl.DataFrame, dict[str, object]], None]
PAIRED = "Differences are paired by question, with 95% intervals."


class Difference(NamedTuple):
    """A column of paired differences, to be drawn under the accuracies."""

    column: str
    label: str


def _band(axes: Axes, table: pl.DataFrame, x: str, look: dict[str, object]) -> None:
    low, high = 100 * table["low"], 100 * table["high"]
    axes.fill_between(table[x], low, high, color=look["color"], alpha=0.15, linewidth=0)
    # A band over one point has no width.
    if table.height == 1:
        axes.vlines(table[x], low, high, color=look["color"], alpha=0.4)


def _measured(axes: Axes, series: pl.DataFrame, look: dict[str, object]) -> None:
    series = series.drop_nulls("accuracy").sort("x")
    axes.plot(series["x"], 100 * series["accuracy"], **look)  # type: ignore[arg-type]
    _band(axes, series, "x", look)


def _differences(axes: Axes, series: pl.DataFrame, name: str, look: dict[str, object]) -> None:
    values = {"accuracy": name, "low": f"{name}_low", "high": f"{name}_high"}
    _measured(axes, series.with_columns(**values), look)
    axes.axhline(0, color="0.3", linewidth=0.6)


def _grid(
    table: pl.DataFrame,
    x_label: str,
    draw: DrawSeries = _measured,
    difference: Difference | None = None,
    strokes: Sequence[dict[str, object]] = style.PLAIN_STROKES,
) -> Figure:
    """Panels by the columns `row` and `column`, and a curve for each `series` against `x`."""
    rows, columns, series = (style.values_of(table, name) for name in ("row", "column", "series"))
    y_labels = ["Accuracy (%)", *([f"{difference.label} (points)"] if difference else [])]
    figure, grid = style.panels(len(rows) * len(y_labels), len(columns), sharex="row", sharey="row")
    grid = grid.reshape(len(rows), len(y_labels), len(columns))
    looks: dict[object, dict[str, object]] = {
        name: {"color": colour, "marker": marker, "label": name, **stroke}
        for name, colour, marker, stroke in zip(
            series, cycle(style.COLOURS), cycle(style.MARKERS), cycle(strokes)
        )
    }
    for (row, column), panel in table.partition_by("row", "column", as_dict=True).items():
        stack = grid[rows.index(row), :, columns.index(column)]
        for (name,), values in panel.partition_by("series", as_dict=True).items():
            draw(stack[0], values, looks[name])
            if difference:
                _differences(stack[1], values, difference.column, looks[name])
        style.set_title(stack[0], f"{row}\n{column}")
        for axes in stack if x_label == style.HARD_AXIS else ():
            style.shade_first_drop(axes)
        stack[-1].set_xlim(stack[0].get_xlim())
    for axes in grid[-1, -1]:
        axes.set_xlabel(x_label)
    for axes, label in zip(grid[:, :, 0].flat, cycle(y_labels)):
        axes.set_ylabel(label)
    style.add_legend(figure)
    return figure


def _note(table: pl.DataFrame, *more: str) -> str:
    return " ".join([*more, f"Judge: {table['judge'][0]}; {describe_n(table)} questions a point."])


def _arranged(table: pl.DataFrame, by_length: bool = False) -> pl.DataFrame:
    """Mixes share a panel. With `by_length` and several lengths, those do."""
    table = style.with_labels(table).with_columns(x="actual_proportion")
    mix = (pl.col("mix") + " mix").replace("easy mix", "easy mix (filler)")
    if by_length and table["length"].n_unique() > 1:
        return table.with_columns(
            row=pl.col("model") + ", " + mix,
            column="dataset_label",
            series=pl.col("length_label") + " tokens",
        )
    return table.with_columns(
        row=pl.col("model") + ", " + pl.col("length_label") + " tokens",
        column="dataset_label",
        series=mix,
    )


def _side_by_side(table: pl.DataFrame) -> pl.DataFrame:
    """A single column of up to four panels reads better as a row."""
    if table["column"].n_unique() == 1 and table["row"].n_unique() <= 4:
        return table.with_columns(row="column", column="row")
    return table


def draw_accuracy(table: pl.DataFrame, source: str = "") -> Figure:
    """Figure 2."""
    figure = _grid(_side_by_side(_arranged(table, table["length"].n_unique() > 2)), style.HARD_AXIS)
    return style.with_note(figure, _note(table, source, "The first 10% is shaded.", BANDS).strip())


def draw_variants(
    table: pl.DataFrame,
    legend: str = "{}",
    difference: Difference | None = None,
    x: str = "actual_proportion",
    x_label: str = style.HARD_AXIS,
) -> Figure:
    """A curve for each variant against the column `x`, with a panel for each mix.

    `legend` names a variant, which takes the place of its {}.
    """
    arranged = _arranged(table).with_columns(
        x=table[x],
        column=pl.col("column") + ", " + pl.col("series"),
        series=pl.format(legend, "variant"),
    )
    figure = _grid(
        _side_by_side(arranged), x_label, difference=difference, strokes=style.DISTINCT_STROKES
    )
    for axes in figure.axes if x_label != style.HARD_AXIS else ():
        axes.set_xticks(table[x].unique())
    return style.with_note(figure, _note(table, BANDS, *([PAIRED] if difference else [])))


def draw_steps(table: pl.DataFrame, names: Mapping[str, str]) -> Figure:
    """Figures 8 and 9: accuracy as passages are removed. `names` are those of the arms."""
    share = pl.col("actual_proportion")
    arranged = _arranged(table).with_columns(
        x="prompt_tokens",
        row=pl.col("model") + ", from " + pl.col("length_label") + " tokens",
        series=pl.format(
            "{} (actually {} to {}% hard)",
            pl.col("mix").replace_strict(names),
            *(
                end.over("mix").round().cast(pl.Int64).fill_null(0)
                for end in (share.min(), share.max())
            ),
        ),
    )
    gain = Difference("gain", "Gain over the start")
    figure = _grid(arranged, "Prompt tokens left", difference=gain)
    for axes in figure.axes:
        axes.xaxis.set_inverted(True)
        if table["length"].max() >= 8192:  # type: ignore[operator]
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    steps = "Each step removes passages from the one before."
    return style.with_note(figure, _note(table, steps, BANDS, PAIRED))


def draw_fitted(measured: pl.DataFrame, fitted: pl.DataFrame, band: str) -> Figure:
    """Measured cells as points, and estimates as lines, so that neither passes for the other."""
    lines = fitted.partition_by(CURVE, as_dict=True)

    def draw(axes: Axes, series: pl.DataFrame, look: dict[str, object]) -> None:
        axes.plot(series["x"], 100 * series["accuracy"], linestyle="", **look)  # type: ignore[arg-type]
        if (line := lines.get(series.select(CURVE).row(0))) is not None:
            axes.plot(line["proportion"], 100 * line["fitted"], color=look["color"])
            _band(axes, line, "proportion", look)

    figure = _grid(
        _side_by_side(_arranged(measured, measured["length"].n_unique() > 2)), style.HARD_AXIS, draw
    )
    return style.with_note(
        figure, _note(measured, f"Points are measured. Lines are estimates, with {band}.")
    )


def draw_budget(measured: pl.DataFrame, fitted: pl.DataFrame) -> Figure:
    spread = 1.96 * pl.col("fitted_sd")
    if len(fitted):
        fitted = fitted.with_columns(
            proportion="actual_proportion",
            low=(pl.col("fitted") - spread).clip(0, 1),
            high=(pl.col("fitted") + spread).clip(0, 1),
        )
    return draw_fitted(measured, fitted, "95% posterior bands")
