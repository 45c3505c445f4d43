"""Figures of accuracy curves: 2, 6, 8 and 9, and the fitted curves."""

from collections.abc import Callable, Sequence
from itertools import cycle

import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from firstdrop.analysis.outcomes import CURVE
from firstdrop.analysis.paper_tables import describe_n
from firstdrop.config.cells import number
from firstdrop.figures import style

BANDS = "Bands are 95% Wilson intervals."
DrawSeries = Callable[[Axes, pl.DataFrame, dict[str, object]], None]


def _band(axes: Axes, table: pl.DataFrame, x: str, look: dict[str, object]) -> None:
    low, high = 100 * table["low"], 100 * table["high"]
    axes.fill_between(table[x], low, high, color=look["color"], alpha=0.15, linewidth=0)


def _measured(axes: Axes, series: pl.DataFrame, look: dict[str, object]) -> None:
    series = series.drop_nulls("accuracy").sort("x")
    axes.plot(series["x"], 100 * series["accuracy"], markersize=3.5, **look)  # type: ignore[arg-type]
    _band(axes, series, "x", look)


def _grid(table: pl.DataFrame, x_label: str, draw: DrawSeries = _measured) -> Figure:
    """Panels by the columns `row` and `column`, and a curve for each `series` against `x`."""
    rows, columns, series = (style.values_of(table, name) for name in ("row", "column", "series"))
    figure, grid = style.panels(len(rows), len(columns), sharex="row", sharey="row")
    looks = dict(zip(series, zip(cycle(style.COLOURS), cycle(style.MARKERS)), strict=False))
    for (row, column), panel in table.partition_by("row", "column", as_dict=True).items():
        axes = grid[rows.index(row), columns.index(column)]
        for (name,), values in panel.partition_by("series", as_dict=True).items():
            draw(axes, values, {"color": looks[name][0], "marker": looks[name][1], "label": name})
        style.set_title(axes, f"{row}\n{column}")
        if x_label == style.HARD_AXIS:
            style.shade_first_drop(axes)
    for axes in grid[-1]:
        axes.set_xlabel(x_label)
    for axes in grid[:, 0]:
        axes.set_ylabel("Accuracy (%)")
    style.add_legend(figure)
    return figure


def _note(table: pl.DataFrame, *more: str) -> str:
    return " ".join([*more, f"Judge: {table['judge'][0]}; {describe_n(table)} questions a point."])


def _arranged(table: pl.DataFrame, by_length: bool = False) -> pl.DataFrame:
    """Mixes share a panel. With `by_length` and several lengths, those do."""
    table = style.with_labels(table).with_columns(x="actual_proportion")
    mix = pl.col("mix") + " mix"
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


def draw_accuracy(table: pl.DataFrame, files: Sequence[str], source: str = "") -> None:
    """Figure 2."""
    figure = _grid(_side_by_side(_arranged(table, table["length"].n_unique() > 2)), style.HARD_AXIS)
    style.save(figure, files, _note(table, source, "The first 10% is shaded.", BANDS).strip())


def draw_temperature(table: pl.DataFrame, files: Sequence[str]) -> None:
    """Figure 6."""
    arranged = _arranged(table).with_columns(
        column=pl.col("column") + ", " + pl.col("series"),
        series=pl.Series(
            [f"attention temperature {number(value)}" for value in table["temperature"]]
        ),
    )
    style.save(_grid(_side_by_side(arranged), style.HARD_AXIS), files, _note(table, BANDS))


def draw_filtering(table: pl.DataFrame, files: Sequence[str]) -> None:
    """Figures 8 and 9. In these tables `mix` is the strategy."""
    name = (
        pl.col("mix")
        .str.replace(r"^hard-(.*)", "$1% hard")
        .str.replace("filter-hard", "Filter Hard")
    )
    arranged = _arranged(table).with_columns(
        x="prompt_tokens",
        row=pl.col("model") + ", from " + pl.col("length_label") + " tokens",
        series=name.str.replace("filter-random", "Filter Random"),
    )
    figure = _grid(arranged, "Prompt tokens, as passages are removed")
    for axes in figure.axes:
        axes.xaxis.set_inverted(True)
        if table["length"].max() >= 8192:  # type: ignore[operator]
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    style.save(
        figure, files, _note(table, "Each step removes passages from the one before.", BANDS)
    )


def draw_fitted(
    measured: pl.DataFrame, fitted: pl.DataFrame, files: Sequence[str], band: str
) -> None:
    """Measured cells as points, and estimates as lines, so that neither passes for the other."""
    lines = fitted.partition_by(CURVE, as_dict=True)

    def draw(axes: Axes, series: pl.DataFrame, look: dict[str, object]) -> None:
        axes.plot(series["x"], 100 * series["accuracy"], linestyle="", markersize=3.5, **look)  # type: ignore[arg-type]
        if (line := lines.get(series.select(CURVE).row(0))) is not None:
            axes.plot(line["proportion"], 100 * line["fitted"], color=look["color"])
            _band(axes, line, "proportion", look)

    figure = _grid(
        _side_by_side(_arranged(measured, measured["length"].n_unique() > 2)), style.HARD_AXIS, draw
    )
    style.save(
        figure, files, _note(measured, f"Points are measured. Lines are estimates, with {band}.")
    )


def draw_budget(measured: pl.DataFrame, fitted: pl.DataFrame, files: Sequence[str]) -> None:
    spread = 1.96 * pl.col("fitted_sd")
    if len(fitted):
        fitted = fitted.with_columns(
            proportion="actual_proportion",
            low=(pl.col("fitted") - spread).clip(0, 1),
            high=(pl.col("fitted") + spread).clip(0, 1),
        )
    draw_fitted(measured, fitted, files, "95% posterior bands")
