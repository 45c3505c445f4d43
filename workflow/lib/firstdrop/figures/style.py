"""What all figures share: the theme, a grid of panels, a footnote and both file formats."""

import io
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
import polars as pl
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from firstdrop.analysis.accuracy import dataset_label, length_label

BLUE, ORANGE, GREEN, RED, PURPLE, BROWN, PINK, GREY, _, SKY = sns.color_palette("colorblind")
COLOURS = (BLUE, ORANGE, GREEN, PURPLE, RED, SKY, BROWN, GREY, PINK)
MARKERS = "os^DvPX*<"
PLAIN_STROKES: list[dict[str, object]] = [{"markersize": 3.5}]
# Where curves tie, an earlier one shows through a later one.
DISTINCT_STROKES: list[dict[str, object]] = [
    *PLAIN_STROKES,
    *(
        {"linestyle": line, "markersize": size, "fillstyle": "none", "markeredgewidth": 1}
        for line, size in [("--", 5.5), (":", 7), ("-.", 8)]
    ),
]
KIND_COLOURS = {"gold": GREEN, "hard": RED, "weak": BLUE}
HARD_AXIS = "Hard passages (%)"

sns.set_theme(
    context="paper",
    style="ticks",
    rc={
        "axes.spines.top": False,
        "axes.spines.right": False,
        "text.parse_math": False,  # A $ in a name is a dollar sign.
        "pdf.fonttype": 42,
    },
)


def panels(
    rows: int, columns: int, size: tuple[float, float] = (3.0, 2.3), **shared: Any
) -> tuple[Figure, Any]:
    figure = Figure(
        figsize=(max(size[0] * columns, 5.2), max(size[1] * rows, 2.8) + 0.7), layout="constrained"
    )
    return figure, figure.subplots(rows, columns, squeeze=False, **shared)


def set_title(axes: Axes, title: str, width: int = 36) -> None:
    axes.set_title("\n".join(textwrap.fill(line, width) for line in title.splitlines()))


def shade_first_drop(axes: Axes) -> None:
    axes.axvspan(0, 10, color="0.9", linewidth=0, zorder=0)


def with_labels(table: pl.DataFrame) -> pl.DataFrame:
    rows = table.select(
        pl.col("^(dataset|length|synthetic|model_written|approximate_length)$")
    ).to_dicts()
    return table.with_columns(
        dataset_label=pl.Series([dataset_label(row) for row in rows], dtype=pl.String),
        length_label=pl.Series([length_label(row) for row in rows], dtype=pl.String),
    )


def values_of(table: pl.DataFrame, column: str) -> list[Any]:
    return table[column].unique(maintain_order=True).to_list()


def add_legend(figure: Figure, title: str | None = None) -> None:
    """One legend above all the panels."""
    entries = {
        line.get_label(): line
        for axes in figure.axes
        for line in axes.get_legend_handles_labels()[0]
    }
    columns = max(
        1,
        int(
            figure.get_figwidth()
            / (0.55 + 0.07 * max((len(str(name)) for name in entries), default=1))
        ),
    )
    figure.legend(
        list(entries.values()),
        list(map(str, entries)),
        title=title,
        loc="outside upper center",
        ncols=columns,
        frameon=False,
    )


def with_note(figure: Figure, note: str) -> Figure:
    figure.supxlabel(
        textwrap.fill(note, int(figure.get_figwidth() * 14)), fontsize=8.5, color="0.25"
    )
    return figure


def save(figure: Figure, files: Sequence[str | Path]) -> None:
    with mpl.rc_context({"savefig.dpi": 150}):
        for file in map(Path, files):
            # Written here, as matplotlib hides a full disk behind an error of its own.
            drawn = io.BytesIO()
            metadata = {"CreationDate": None} if file.suffix == ".pdf" else None
            figure.savefig(drawn, format=file.suffix[1:], metadata=metadata)
            file.write_bytes(drawn.getvalue())
