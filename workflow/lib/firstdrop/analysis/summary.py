"""The table that a run prints at its end."""

from typing import Any

import polars as pl

from firstdrop.analysis.accuracy import curve_label, dataset_label, length_label
from firstdrop.analysis.doubt import Doubt, curve_key, doubts

MAX_NOTES = 8
HEADER = ["model", "data set", "mix", "length", "n", "no hard", "first drop", "all hard"]


def _ratio(row: dict[str, Any], curve: Doubt) -> str:
    if not {0, 10, 100} <= set(curve.cells):
        return "needs 0, 10 and 100%"
    if row["drop_ratio"] is None:
        return "undetermined"
    if row["low"] is None:
        return f"{row['drop_ratio']:.2f} (undetermined)"
    return f"{row['drop_ratio']:.2f} ({row['low']:.2f} to {row['high']:.2f})"


def _accuracy(curve: Doubt, proportion: float) -> str:
    cell = curve.cells.get(proportion)
    if cell is None or cell["accuracy"] is None:
        return "-"
    share = f" at {cell['actual_proportion']:.3g}% hard" if 0 < proportion < 100 else ""
    return f"{100 * cell['accuracy']:.1f}{share}"


def summary_text(accuracy: pl.DataFrame, ratios: pl.DataFrame) -> str:
    curves = doubts(accuracy)
    lines, notes = [[*HEADER, "drop ratio (95% interval)"]], []
    for row in ratios.iter_rows(named=True):
        curve = curves[curve_key(row)]
        count = row["n"] or min(cell["n"] for cell in curve.cells.values())
        labels = [row["model"], dataset_label(row), row["mix"], length_label(row), str(count)]
        lines.append([*labels, *(_accuracy(curve, p) for p in (0, 10, 100)), _ratio(row, curve)])
        if sentence := curve.sentence():
            notes.append(f"{curve_label(row)}: {sentence}")
    if len(notes) > MAX_NOTES:
        notes = [
            f"{len(notes)} curves have unscored or cut-off replies. The report says what they could change."
        ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    body = ["  ".join(map(str.ljust, line, widths, strict=True)).rstrip() for line in lines]
    title = f"Accuracy (%) by share of hard distractors, judged by {ratios['judge'][0]}:"
    return "\n".join([title, *body, *notes, ""])
