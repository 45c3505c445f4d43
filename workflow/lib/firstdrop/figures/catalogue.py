"""Draw a figure by name, from the files that its rule gives."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from firstdrop.analysis.accuracy import accuracy_table, drop_ratio_table
from firstdrop.analysis.fit import fit_tables
from firstdrop.analysis.margins import margins_table
from firstdrop.analysis.outcomes import on_common_questions, read_rows
from firstdrop.analysis.paper_tables import published_accuracy, published_drop_ratios
from firstdrop.budget.rounds import budget_tables
from firstdrop.config.schema import Analysis, Budget, Grid
from firstdrop.errors import FirstdropError
from firstdrop.figures import curves, margins, ratios, theory

PUBLISHED = 'Published values from "The First Drop of Ink", Tables 2 to 5; not measured here.'
THEORY = {
    "fig1": theory.draw_first_drop,
    "fig4": theory.draw_factors,
    "fig7": theory.draw_sharpening,
}


def _draw_published(name: str, table: pl.DataFrame, files: Sequence[str]) -> None:
    flagged = table.drop_nulls("note").row(0, named=True)
    source = PUBLISHED + " {model}, {dataset}, {mix}, 128K, {hard_percent}% is {note}.".format(
        **flagged
    )
    if name == "published/fig3":
        ratios.draw_drop_ratios(published_drop_ratios(table), files, source)
    else:
        shown = table.filter(pl.col("length") == 131072, ~pl.col("model").str.contains("-1B-"))
        curves.draw_accuracy(shown, files, source)


def _draw_judged(
    name: str, rows: pl.DataFrame, settings: Mapping[str, Any], files: Sequence[str]
) -> None:
    if name == "budget":
        tables = budget_tables(rows, Grid(**settings["grid"]), Budget(**settings["budget"]))
        curves.draw_budget(tables["budget_measured"], tables["budget_fitted"], files)
        return
    rows = on_common_questions(rows)
    if rows.is_empty():
        raise FirstdropError(f"{name} compares lengths or models that have no question in common.")
    match name:
        case "fig2":
            curves.draw_accuracy(accuracy_table(rows), files)
        case "fig3":
            ratios.draw_drop_ratios(drop_ratio_table(rows), files)
        case "fig6":
            curves.draw_temperature(accuracy_table(rows, ["temperature"]), files)
        case "fig8" | "fig9":
            curves.draw_filtering(accuracy_table(rows), files)
        case "fitted":
            _, fitted = fit_tables(rows, Analysis(**settings["analysis"]))
            band = (
                "95% bootstrap bands: the fitted shape, or interpolation where that is rejected or"
                " untestable"
            )
            curves.draw_fitted(accuracy_table(rows), fitted, files, band)


def draw_figure(settings: Mapping[str, Any], inputs: Sequence[str], files: Sequence[str]) -> None:
    name = settings["figure"]
    if name in THEORY:
        THEORY[name](files)
    elif not inputs:
        raise FirstdropError(
            f"{name} needs a model on the transformers or vllm engine. The grid's are all served."
        )
    elif name.startswith("published/"):
        _draw_published(name, published_accuracy(Path(inputs[0])), files)
    elif "heads" in settings:
        draw = margins.draw_masses if name == "attention_mass" else margins.draw_margins
        draw(margins_table(inputs, settings["flags"], settings["heads"]), files)
    else:
        _draw_judged(name, read_rows(inputs, settings["flags"]), settings, files)
